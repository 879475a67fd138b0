//! C and C++, compiled inside the sandbox.

use crate::support::{Folder, Ran, assert_has, assert_lacks};

fn program(body: &str) -> Folder {
    Folder::with(&[("a.cpp", &format!("#include <bits/stdc++.h>\nusing namespace std;\n{body}"))])
}

fn build_and_run(body: &str) -> Ran {
    program(body).exec("", "sh", "g++ a.cpp && ./a.out")
}

#[test]
fn contest_habits_give_the_output_that_they_give_under_gcc() {
    let folder = Folder::with(&[("a.cpp", include_str!("fixtures/contest_habits.cpp"))]);
    for flags in ["-O2 -std=c++20 -march=native -pthread -static -lm", "-Wall -std=c++98"] {
        let ran =
            folder.exec("--time 60s --memory 256MiB", "sh", &format!("g++ a.cpp {flags} -o a && echo 7 8 9 | ./a"));
        assert_eq!(ran.expect(0).stdout, include_str!("fixtures/contest_habits.txt"), "{flags}");
    }
}

#[test]
fn every_name_of_the_compiler_builds_several_files_and_objects() {
    let folder = Folder::with(&[
        ("inc/add.h", "#include \"base.h\"\nint add(int);"),
        ("inc/base.h", "#define BASE 40"),
        ("tmp/add.c", "#include <add.h>\nint add(int x) { return x + BASE + EXTRA; }"),
        ("main.c", "#include <stdio.h>\n#include \"inc/add.h\"\nint main() { printf(\"%d \", add(1)); }"),
    ]);
    let script = "set -e
for name in cc gcc clang c++ g++ clang++; do $name -Iinc -D EXTRA=1 main.c tmp/add.c -o both; ./both; done
echo '#define BASE 50' > inc/base.h
cd tmp; cc -I../inc -DEXTRA=2 -c add.c ../main.c; cc main.o add.o; ./a.out";
    assert_eq!(folder.sh(script), "42 42 42 42 42 42 53 ");
}

#[test]
fn huge_static_arrays_compile_within_the_default_limits() {
    let source = "char cells[300 << 20]; int main(int count, char** args) { cells[count] = 7; return cells[1]; }";
    let folder = Folder::with(&[("a.c", source)]);
    assert_eq!(folder.sh("cc a.c && ./a.out; echo $?; cc -c a.c && cc a.o -o b && ./b; echo $?"), "7\n7\n");
}

#[test]
fn a_header_that_changes_is_never_served_from_the_cache() {
    let folder = Folder::with(&[("a.c", "#include \"n.h\"\nint main() { return N; }")]);
    let script = "for n in 1 2 1; do echo \"#define N $n\" > n.h; cc a.c; ./a.out; echo $?; done";
    assert_eq!(folder.sh(script), "1\n2\n1\n");
}

#[test]
fn a_cached_compile_cannot_be_told_from_a_fresh_one() {
    let unseen = format!("int main() {{ int unused; puts(\"{:?}\"); }}", std::time::SystemTime::now());
    let folder = program(&unseen);
    let [fresh, cached] = [(); 2].map(|()| folder.cli("exec --dir . --json -- c++ -Wall a.cpp").json());
    assert_has(fresh["stderr"].as_str().unwrap(), "a.cpp:3:18: warning: unused variable");
    assert_eq!(fresh, cached);
    folder.cli("exec --dir . --time 0.01s -- c++ -Wall a.cpp").fails(124, "time limit");
    folder.cli("exec --dir . --memory 24MiB -- c++ -Wall a.cpp").fails(137, "memory limit");
}

#[test]
fn the_precompiled_header_saves_most_of_the_work_and_changes_no_meaning() {
    let folder = program("int main() { assert(false); }");
    let fuel =
        |flags| folder.cli(&format!("exec --dir . --json -- c++ -c a.cpp {flags}")).json()["fuel"].as_u64().unwrap();
    assert!(3 * fuel("-O2") < fuel("-O2 -DNDEBUG"));
    folder.sh("c++ -DNDEBUG a.cpp && ./a.out");
    let own_name = "#include <cstdio>\nnamespace std {}\nusing namespace std;\nint queue = 4;\nint main() { printf(\"%d\", queue); }";
    assert_eq!(Folder::with(&[("a.cpp", own_name)]).sh("c++ a.cpp && ./a.out"), "4");
}

#[test]
fn each_usual_standard_has_a_precompiled_header_that_costs_the_first_user_nothing() {
    for standard in ["17", "20", "23"] {
        // A path through `..` is not cached, so both runs compile it.
        let script = format!("c++ -std=c++{standard} -c /tmp/../workspace/a.cpp");
        let folder = program("int main() {}");
        let [first, second] = [(); 2].map(|()| folder.exec("--json --time 0.3s", "sh", &script).expect(0).json());
        assert_eq!(first, second);
    }
}

#[test]
fn streams_read_what_the_standard_says() {
    let body = r#"int main() {
    ios::sync_with_stdio(false);
    long long low; unsigned wrapped; int high, none = 5; double real; char c; string word, line;
    cin >> low >> wrapped >> real >> c; cin.unget(); cin >> word; getline(cin >> ws, line);
    cout << low << ' ' << wrapped << ' ' << real << ' ' << word << ' ' << line << ' ';
    cout << bool(cin >> high) << high << ' '; cin.clear();
    cout << bool(cin >> low) << low << ' '; cin.clear();
    cout << bool(cin >> hex >> high) << high << ' ' << cin.eof() << bool(cin >> none) << none;
}"#;
    let script = "c++ a.cpp; printf ' -9223372036854775808 -1\\r\\n+2.5 word two words\\n2147483648 99999999999999999999 ff' | ./a.out";
    let expected = "-9223372036854775808 4294967295 2.5 word two words 02147483647 09223372036854775807 1255 105";
    assert_eq!(program(body).sh(script), expected);
}

#[test]
fn cin_and_cout_agree_with_other_streams_on_every_type() {
    let folder = Folder::with(&[("a.cpp", include_str!("fixtures/plain_streams.cpp"))]);
    let script = "set -e; c++ -O2 a.cpp
./a.out write > short_cut 2> library; cmp short_cut library
./a.out shared short_cut < short_cut; cat short_cut | ./a.out unshared short_cut";
    assert_eq!(folder.sh(script), "agree\nagree\n");
}

#[test]
fn wide_integers_multiply_and_divide_as_on_the_host() {
    let source = r#"#include <stdio.h>
int main() {
    unsigned __int128 state = 1, sum = 0;
    for (int round = 0; round < 200000; round++) {
        state = state * 0xda942042e4dd58b5 + 1;
        unsigned __int128 a = round % 5 ? state >> round % 127 : ~(state >> round % 127);
        unsigned __int128 b = (round % 7 ? state * state : ~(state >> 100)) >> round % 128 | 1;
        sum = sum * 3 + a * b + a / b + a % b;
    }
    printf("%016llx%016llx", (unsigned long long)(sum >> 64), (unsigned long long)sum);
}"#;
    let (mut state, mut sum) = (1_u128, 0_u128);
    for round in 0..200_000 {
        state = state.wrapping_mul(0xda94_2042_e4dd_58b5).wrapping_add(1);
        let a = if round % 5 == 0 { !(state >> (round % 127)) } else { state >> (round % 127) };
        let b = if round % 7 == 0 { !(state >> 100) } else { state.wrapping_mul(state) } >> (round % 128) | 1;
        sum = sum.wrapping_mul(3).wrapping_add(a.wrapping_mul(b)).wrapping_add(a / b).wrapping_add(a % b);
    }
    assert_eq!(Folder::with(&[("a.c", source)]).sh("cc -O2 a.c && ./a.out"), format!("{sum:032x}"));
}

#[test]
fn a_program_reads_and_writes_files_in_its_directory() {
    let folder = program(
        "int main() { freopen(\"in\", \"r\", stdin); int n; cin >> n; ofstream(\"out\") << n << filesystem::current_path(); }",
    );
    assert_eq!(folder.sh("c++ a.cpp; mkdir d; cd d; echo 3 > in; ../a.out; cat out"), "3\"/workspace/d\"");
}

#[test]
fn what_cannot_work_says_so_and_what_to_do_instead() {
    build_and_run("int main() { pthread_cancel(pthread_self()); }").fails(1, "Set an atomic flag");
    build_and_run("#include <immintrin.h>\nint main() { __m256i x = _mm256_set1_epi32(1); }")
        .fails(1, "Write plain loops");
    build_and_run("int main() { return max(int64_t(1), 1L); }").fails(1, "have 32 bits here");
    Folder::new().exec("", "sh", "cmake .").fails(2, "Call the compiler itself");
}

#[test]
fn a_static_library_is_made_listed_and_linked() {
    let folder =
        Folder::with(&[("f.c", "int f(void) { return 3; }"), ("main.c", "int f(void); int main() { return f(); }")]);
    let script = "cc -c f.c && ar rc libf.a f.o && ranlib libf.a && ar t libf.a && cc main.c -L. -lf && ./a.out";
    assert_eq!(folder.exec("", "sh", script).expect(3).stdout, "f.o\n");
}

#[test]
fn a_test_framework_can_be_a_library_that_holds_main() {
    let runner = r#"#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
void test();
int main(int count, char** args) {
    char stack[SIGSTKSZ], path[] = "/tmp/capturedXXXXXX";
    stack_t for_crashes = {stack, 0, sizeof stack};
    if (sigaltstack(&for_crashes, nullptr) || mkstemp(path) < 0 || unlink(path) || !tmpfile()) return 1;
    try { test(); } catch (const char* failure) { puts(failure); }
}"#;
    let folder = Folder::with(&[("runner.cpp", runner), ("test.cpp", "void test() { throw \"failed\"; }")]);
    let script = "c++ -MMD -c runner.cpp test.cpp && ar rcs librunner.a runner.o && cc test.o -L. -lrunner -lstdc++";
    assert_eq!(folder.sh(&format!("{script} && ./a.out && cat test.d")), "failed\ntest.o: test.cpp\n");
}

#[test]
fn exceptions_and_jumps_behave_as_under_gcc() {
    let folder = Folder::with(&[("a.cpp", include_str!("fixtures/exceptions.cpp"))]);
    assert_eq!(folder.sh("c++ -O2 a.cpp && ./a.out"), include_str!("fixtures/exceptions.txt"));
}

#[test]
fn an_uncaught_exception_says_its_type_and_message() {
    let body = r#"namespace app { struct Failure : virtual exception { const char* what() const noexcept { return "oops"; } }; }
void fail() { throw app::Failure(); }
int main(int count, char**) {
    puts("printed");
    if (count == 1) fail();
    if (count == 2) stoi("x");
    if (count == 3) []() noexcept { fail(); }();
    if (count == 4) throw 4;
}"#;
    let folder = program(body);
    let report = |kind| format!("terminate called after throwing an instance of '{kind}'\n");
    let own = report("app::Failure") + "  what():  oops\n";
    let from_library = report("std::invalid_argument") + "  what():  stoi: no conversion\n";
    // Without `catch` in its source, a program is built to unwind only if it asks to be.
    for flags in ["", "-fexceptions"] {
        for (args, expected) in [("", &own), ("1", &from_library), ("1 2", &own), ("1 2 3", &report("int"))] {
            let ran = folder.exec("", "sh", &format!("c++ -w a.cpp {flags} && ./a.out {args}")).fails(134, expected);
            assert_eq!(ran.stdout, "printed\n");
        }
    }
}

#[test]
fn threads_behave_as_under_gcc() {
    let folder = Folder::with(&[("a.cpp", include_str!("fixtures/threads.cpp"))]);
    assert_eq!(folder.sh("c++ -O2 -std=c++20 a.cpp && ./a.out"), include_str!("fixtures/threads.txt"));
}

#[test]
fn threads_of_c_work_and_keep_their_lines_whole_on_a_full_pipe() {
    let folder = Folder::with(&[("a.c", include_str!("fixtures/threads.c"))]);
    let printed = folder.sh("cc -O2 a.c && ./a.out && ./a.out lines | (sleep 0.01; sort) | uniq -c | cut -c 1-11");
    assert_eq!(printed, "cleanup key result 1 -3 11 2 last\n   5000 one\n   5000 two\n");
}

#[test]
fn parallel_algorithms_run_in_order() {
    let source = "#include <execution>\n#include <numeric>
int main() { int all[] = {1, 2, 4}; return std::reduce(std::execution::par, all, all + 3); }";
    Folder::with(&[("a.cpp", source)]).exec("", "sh", "c++ a.cpp -ltbb && ./a.out").expect(7);
}

#[test]
fn faults_of_threads_are_reported() {
    let source = r#"#include <pthread.h>
#include <stdio.h>
#define CALL(name) pthread_##name
pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
int descend(int depth) { volatile char frame[1000] = {1}; return depth ? descend(depth - 1) + frame[0] : 0; }
void* work(void* overflows) { return (void*)(overflows ? descend(9000) : pthread_mutex_lock(&held)); }
int main(int count, char** args) {
    pthread_t other;
    pthread_mutex_lock(&held);
    CALL(create)(&other, NULL, work, args[1]);
    pthread_join(other, NULL);
}"#;
    let folder = Folder::with(&[("a.c", source)]);
    folder.exec("", "sh", "cc a.c && ./a.out").fails(125, "deadlock");
    folder.exec("", "sh", "cc a.c && ./a.out overflow").fails(134, "overflowed its stack of 8192 KiB");
}

#[test]
fn a_crash_names_its_functions() {
    let body = "int divide(vector<int> by) { return 1 / by[0]; }\nint main() { return divide({0}); }";
    build_and_run(body).fails(134, "divided an integer by zero; in divide(std::vector), called from main");
    build_and_run("void fail() { throw 1; }\nint main() { fail(); }").fails(134, "; in fail(), called from main");
    let checked = program("int main() { return vector<int>(1)[1]; }").exec(
        "--time 60s",
        "sh",
        "g++ -D_GLIBCXX_DEBUG a.cpp && ./a.out",
    );
    checked.fails(134, "out of bounds");
}

#[test]
fn a_failed_compile_shows_the_line_and_leaves_no_program() {
    let ran = program("int main() { return missing; }").exec("", "sh", "g++ a.cpp; echo $?; ls . /tmp").expect(0);
    assert_has(&ran.stderr, "a.cpp:3:21: error: use of undeclared identifier 'missing'");
    assert!(ran.stdout.starts_with("1\n"));
    assert_lacks(&ran.stdout, "a.out");
    let calls = String::from_iter((0..25).map(|number| format!("void f{number}(); f{number}(); f{number}();")));
    build_and_run(&format!("int main() {{ {calls} }}")).fails(1, "undefined symbol: f19()\nand 5 more lines");
    let folder = Folder::new();
    folder.cli("exec -- cc absent.c").fails(1, "absent.c: No such file");
    assert_has(&folder.output("exec -- g++ --version"), "clang version 21");
}
