//! numpy was built for 32 bits, and must give the integers of 64-bit Linux or an error.

use crate::support::{Folder, assert_has};

/// Each line has an expression and its result.
fn check(cases: &str) {
    let folder = Folder::with(&[("show.py", include_str!("fixtures/numpy/show.py")), ("cases.txt", cases)]);
    let output = folder.output("exec --dir . --time 60s -- python show.py cases.txt");
    for (found, expected) in output.lines().zip(cases.lines()) {
        assert_eq!(found, expected);
    }
    assert_eq!(output.lines().count(), cases.lines().count());
}

#[test]
fn integers_give_what_they_give_on_linux() {
    check(include_str!("fixtures/numpy/integers.txt"));
}

#[test]
fn random_integers_are_those_of_linux() {
    check(include_str!("fixtures/numpy/random.txt"));
}

#[test]
fn a_value_that_does_not_fit_the_index_type_is_an_error() {
    check(include_str!("fixtures/numpy/too_large.txt"));
    let ran = Folder::new().exec("", "python", "import numpy; order = numpy.argsort([2, 1]); order *= 2**40");
    assert_has(&ran.expect(1).stderr, "use .astype(np.int64)");
}

#[test]
#[ignore = "compiles most of scipy, pandas and scikit-learn, which takes minutes"]
fn compiled_libraries_accept_these_integers() {
    check(include_str!("fixtures/numpy/libraries.txt"));
}

fn check_kernels(name: &str) -> String {
    let folder = Folder::with(&[("kernels.py", include_str!("fixtures/numpy/kernels.py"))]);
    folder.output(&format!("exec --dir . --time 60s -- python kernels.py {name}")).trim().into()
}

#[test]
fn elementwise_kernels_give_the_bits_of_the_loops_that_they_replace() {
    assert_eq!(check_kernels("elementwise"), "2496");
    assert_eq!(check_kernels("overlap"), "78");
    assert_eq!(check_kernels("functions"), "48");
}

#[test]
fn kernels_of_sums_and_extremes_agree_with_their_references() {
    assert_eq!(check_kernels("reductions"), "462");
}

#[test]
fn matrix_products_are_right_for_every_shape_and_layout() {
    assert_eq!(check_kernels("products"), "512");
}

#[test]
fn linear_algebra_rounds_as_it_does_without_kernels() {
    // It was taken with no `kernels` in the runtime's manifest.
    assert_eq!(check_kernels("digest"), "09797ce0c1b3a7b318729935852c6a7adba5a7a04e076991f7a478a4e14edbf1");
}
