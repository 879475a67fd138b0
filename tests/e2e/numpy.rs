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
