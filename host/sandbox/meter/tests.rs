//! Runs metered modules, and checks their results and their fuel.

use wasmtime::{Caller, Config, Engine, Instance, Linker, Module, Store, Val, format_err};

use super::{COUNTER, Role, SLICE_ENDED, START, add_meter};

/// A metered module, whose slices have the given length. After `MAX_SLICES` it is stopped.
struct Metered {
    store: Store<Account>,
    instance: Instance,
}

#[derive(Default)]
struct Account {
    slices: u64,
    used_in_earlier_slices: i64,
}

const MAX_SLICES: u64 = 100_000;

fn engine(counts_fuel: bool) -> Engine {
    Engine::new(Config::new().consume_fuel(counts_fuel).wasm_exceptions(true).wasm_branch_hinting(true)).unwrap()
}

impl Metered {
    fn new(text: &str, slice: i64) -> Self {
        let engine = engine(false);
        let module = Module::new(&engine, add_meter(&wat::parse_str(text).unwrap(), Role::Runtime).unwrap()).unwrap();
        let mut linker = Linker::new(&engine);
        let slice_ended = move |mut caller: Caller<'_, Account>| {
            let counter = caller.get_export(COUNTER).unwrap().into_global().unwrap();
            caller.data_mut().used_in_earlier_slices += slice - counter.get(&mut caller).unwrap_i64();
            caller.data_mut().slices += 1;
            if caller.data().slices == MAX_SLICES {
                return Err(format_err!("out of time"));
            }
            counter.set(&mut caller, Val::I64(slice))
        };
        linker.func_wrap(SLICE_ENDED.0, SLICE_ENDED.1, slice_ended).unwrap();
        linker.func_wrap("host", "seven", || 7).unwrap();
        let mut store = Store::new(&engine, Account { slices: 0, used_in_earlier_slices: slice });
        let instance = linker.instantiate(&mut store, &module).unwrap();
        instance.get_global(&mut store, COUNTER).unwrap().set(&mut store, Val::I64(slice)).unwrap();
        Self { store, instance }
    }

    fn call(&mut self, argument: i32) -> wasmtime::Result<i32> {
        self.instance.get_typed_func::<i32, i32>(&mut self.store, "f")?.call(&mut self.store, argument)
    }

    fn fuel_used(&mut self) -> i64 {
        let left = self.instance.get_global(&mut self.store, COUNTER).unwrap().get(&mut self.store).unwrap_i64();
        self.store.data().used_in_earlier_slices - left
    }
}

/// Writes random statements that change the local `$x` and branch on it. Every loop uses up `$passes`, and so ends.
fn random_statements(random: &mut fastrand::Rng, open_labels: u32, text: &mut String) {
    const STEP: &str = "(local.set $x (i32.add (i32.mul (local.get $x) (i32.const 69069)) (i32.const 1)))";
    let bits = |mask: u32| format!("(i32.and (i32.shr_u (local.get $x) (i32.const 20)) (i32.const {mask}))");
    for _ in 0..random.u32(1..5) {
        let kind = if open_labels < 6 { random.u32(0..9) } else { random.u32(0..4) };
        let mut nest = |opening: String, closing: &str| {
            text.push_str(&opening);
            random_statements(&mut random.fork(), open_labels + 1, text);
            text.push_str(closing);
        };
        match kind {
            4 => nest(" block ".into(), " end "),
            5 => nest(format!("{} if ", bits(1)), " end "),
            6 => {
                nest(format!("{} if ", bits(3)), " else ");
                nest(String::new(), " end ");
            }
            7 | 8 => {
                let pass = "(br_if $done (i32.eqz (local.tee $passes (i32.sub (local.get $passes) (i32.const 1)))))";
                nest(format!(" loop {pass} {STEP}"), &format!("(br_if 0 {}) end ", bits(7)));
            }
            0 => text.push_str(&STEP.repeat(random.usize(1..200))),
            1 => text.push_str(&format!("{STEP} (br_if {} (i32.eqz {}))", random.u32(0..open_labels), bits(3))),
            2 => {
                let [first, second] = [(); 2].map(|()| random.u32(0..open_labels) + 1);
                text.push_str(&format!("{STEP} (block (br_table {first} {second} 0 {}))", bits(7)));
            }
            _ => text.push_str(STEP),
        }
    }
}

#[test]
fn random_control_flow_keeps_its_result_and_is_charged_in_proportion_to_its_instructions() {
    let counting_engine = engine(true);
    let mut ratios = Vec::new();
    for seed in 0..150 {
        let mut statements = String::new();
        random_statements(&mut fastrand::Rng::with_seed(seed), 1, &mut statements);
        let text = format!(
            r#"(module (func (export "f") (param $x i32) (result i32) (local $passes i32)
                (local.set $passes (i32.const 2000))
                (block $done (loop
                    (br_if $done (i32.eqz (local.tee $passes (i32.sub (local.get $passes) (i32.const 1)))))
                    {statements}
                    (br 0)))
                (local.get $x)))"#
        );
        let mut store = Store::new(&counting_engine, ());
        store.set_fuel(u64::MAX).unwrap();
        let module = Module::new(&counting_engine, wat::parse_str(&text).unwrap()).unwrap();
        let function = Instance::new(&mut store, &module, &[]).unwrap().get_typed_func::<i32, i32>(&mut store, "f");
        let expected = function.unwrap().call(&mut store, 1).unwrap();
        let instructions = u64::MAX - store.get_fuel().unwrap();

        let [mut in_short_slices, mut in_one_slice] = [1000, i64::MAX].map(|slice| Metered::new(&text, slice));
        assert_eq!([in_short_slices.call(1).unwrap(), in_one_slice.call(1).unwrap()], [expected; 2], "{seed}");
        assert_eq!(in_short_slices.fuel_used(), in_one_slice.fuel_used(), "{seed}");
        ratios.push(in_one_slice.fuel_used() as f64 / instructions as f64);
    }
    // These instructions cost about a third of a unit each. A very short pass may be charged a thirteenth of its price,
    // or six times that price if a table's branch joins it to a costlier one.
    ratios.sort_by(f64::total_cmp);
    assert!(ratios[0] > 0.025 && ratios[149] < 2.2, "{ratios:?}");
    assert!(ratios[15] > 0.2 && ratios[135] < 0.7, "{ratios:?}");
}

#[test]
fn every_way_to_go_on_for_ever_comes_to_the_end_of_its_slices() {
    let bodies = [
        "(loop (br 0))",
        "(loop (br_if 0 (i32.const 1)))",
        "(loop (br_table 0 0 (local.get 0)))",
        "(i32.const 1) (loop (param i32) (br_if 0 (i32.const 1)) drop)",
        "(loop (loop (loop (br 2))))",
        "(loop (try_table (catch_all 0) (throw $tag)))",
        "(drop (call $twice (i32.const 60)))",
    ];
    for body in bodies {
        let text = format!(
            r#"(module (tag $tag)
                (func $twice (param i32) (result i32)
                    (if (local.get 0) (then
                        (drop (call $twice (i32.sub (local.get 0) (i32.const 1))))
                        (drop (call $twice (i32.sub (local.get 0) (i32.const 1))))))
                    (i32.const 0))
                (func (export "f") (param i32) (result i32) {body} (i32.const 0)))"#
        );
        let error = Metered::new(&text, 10).call(0).unwrap_err();
        assert_eq!(error.root_cause().to_string(), "out of time", "{body}");
    }
}

#[test]
fn a_recursion_that_works_as_it_unwinds_comes_to_the_end_of_its_slices() {
    let work = |steps| "(local.set 0 (i32.mul (local.get 0) (local.get 0)))".repeat(steps);
    for (in_leaf, calls, in_caller) in [(3000, 100, 0), (50, 3000, 0), (0, 0, 100_000)] {
        let text = format!(
            r#"(module (func $leaf (param i32) {}) (func $f (export "f") (param i32) (result i32)
                (if (local.get 0) (then (drop (call $f (i32.sub (local.get 0) (i32.const 1))))))
                (block (br_if 0 (i32.lt_s (local.get 0) (i32.const 0))) {} {}) (local.get 0)))"#,
            work(in_leaf),
            "(call $leaf (local.get 0))".repeat(calls),
            work(in_caller),
        );
        let mut metered = Metered::new(&text, 1_000_000);
        metered.call(100).unwrap();
        assert!(metered.store.data().slices >= 10, "{calls} calls");
    }
}

#[test]
fn a_branch_out_of_many_loops_pays_for_the_work_in_each() {
    let level = format!("loop {}", "(local.set $x (i32.mul (local.get $x) (local.get $x)))".repeat(30));
    let text = format!(
        r#"(module (func (export "f") (param $x i32) (result i32) block $out {} br $out {} end (local.get $x)))"#,
        level.repeat(100),
        "end ".repeat(100),
    );
    let mut metered = Metered::new(&text, 1 << 40);
    metered.call(3).unwrap();
    assert!(metered.fuel_used() >= 3000);
}

#[test]
fn a_function_with_as_many_locals_as_it_may_have_still_runs() {
    let locals = "i32 ".repeat(49_999);
    let text =
        format!(r#"(module (func (export "f") (param i32) (result i32) (local {locals}) (loop) (local.get 0)))"#);
    assert_eq!(Metered::new(&text, 1 << 40).call(5).unwrap(), 5);
}

#[test]
fn work_before_a_call_that_never_returns_is_paid_for() {
    let work = "(local.set 0 (i32.mul (local.get 0) (local.get 0)))".repeat(1000);
    let text = format!(
        r#"(module (func $stop unreachable) (func (export "f") (param i32) (result i32)
            (if (local.get 0) (then {work} (call $stop))) (i32.const 0)))"#
    );
    let mut metered = Metered::new(&text, 1 << 40);
    metered.call(0).unwrap();
    assert!(metered.fuel_used() < 20);
    metered.call(1).unwrap_err();
    assert!(metered.fuel_used() > 1000);
}

#[test]
fn a_loop_has_its_floats_and_vectors_after_each_slice() {
    let text = r#"(module (func (export "f") (param $n i32) (result i32) (local $a f64) (local $b f32) (local $c v128)
        (loop
            (local.set $a (f64.add (local.get $a) (f64.const 1)))
            (local.set $b (f32.add (local.get $b) (f32.const 2)))
            (local.set $c (i32x4.add (local.get $c) (v128.const i32x4 0 0 0 4)))
            (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
        (i32.add (i32.add (i32.trunc_f64_s (local.get $a)) (i32.trunc_f32_s (local.get $b)))
            (i32x4.extract_lane 3 (local.get $c)))))"#;
    let mut metered = Metered::new(text, 20);
    assert_eq!(metered.call(1000).unwrap(), 7000);
    assert!(metered.store.data().slices > 100);
}

#[test]
fn copies_and_fills_of_every_short_size_change_exactly_their_bytes() {
    let text = r#"(module (memory (export "memory") 1)
        (func (export "copy") (param i32 i32 i32) (memory.copy (local.get 0) (local.get 1) (local.get 2)))
        (func (export "fill") (param i32 i32 i32) (memory.fill (local.get 0) (local.get 1) (local.get 2))))"#;
    let Metered { mut store, instance } = Metered::new(text, 1 << 40);
    let memory = instance.get_memory(&mut store, "memory").unwrap();
    let [copy, fill] = ["copy", "fill"].map(|name| instance.get_typed_func::<(u32, u32, u32), ()>(&mut store, name));
    let (copy, fill) = (copy.unwrap(), fill.unwrap());
    for size in 0..70_u32 {
        for target in [0, 33, 39, 40, 41, 47, 120] {
            let mut expected = Vec::from_iter(0..=255_u8);
            memory.write(&mut store, 0, &expected).unwrap();
            copy.call(&mut store, (target, 40, size)).unwrap();
            expected.copy_within(40..40 + size as usize, target as usize);
            assert_eq!(memory.data(&store)[..256], expected, "a copy of {size} bytes to {target}");
            fill.call(&mut store, (target, 0x1fe, size)).unwrap();
            expected[target as usize..][..size as usize].fill(0xfe);
            assert_eq!(memory.data(&store)[..256], expected, "a fill of {size} bytes at {target}");
        }
        let past_the_end = 65_537 - size;
        assert!(copy.call(&mut store, (past_the_end, 0, size)).is_err());
        assert!(copy.call(&mut store, (0, past_the_end, size)).is_err());
        assert!(fill.call(&mut store, (past_the_end, 0, size)).is_err());
    }
}

#[test]
fn bulk_instructions_are_charged_by_their_size() {
    let instructions = [
        ("(memory.fill (i32.const 0) (i32.const 0) (local.get 0))", 10_000),
        ("(memory.copy (i32.const 0) (i32.const 9) (local.get 0))", 10_000),
        ("(table.fill (i32.const 0) (ref.null func) (local.get 0))", 800_000),
        ("(table.copy (i32.const 0) (i32.const 0) (local.get 0))", 800_000),
    ];
    for (instruction, fuel) in instructions {
        let text = format!(
            r#"(module (memory 1) (table 40000 funcref)
                (func (export "f") (param i32) (result i32) {instruction} (i32.const 0)))"#
        );
        let mut metered = Metered::new(&text, 1 << 40);
        metered.call(40_000).unwrap();
        assert!((fuel..fuel + 300).contains(&metered.fuel_used()), "{instruction}");
    }
}

#[test]
fn functions_keep_their_meaning_although_their_numbers_change() {
    let text = r#"(module (import "host" "seven" (func $seven (result i32)))
        (global $started (mut i32) (i32.const 0)) (table 3 funcref) (elem (i32.const 0) $seven $twenty)
        (elem declare func $hundred)
        (func $twenty (result i32) (i32.const 20))
        (func $hundred (result i32) (i32.const 100))
        (func $start (global.set $started (i32.const 3000))) (start $start)
        (func (export "f") (param i32) (result i32)
            (table.set (i32.const 2) (ref.func $hundred))
            (i32.add (global.get $started) (call_indirect (result i32) (local.get 0)))))"#;
    let mut metered = Metered::new(text, 1 << 40);
    assert_eq!([0, 1, 2].map(|index| metered.call(index).unwrap()), [7, 20, 100]);
    metered.instance.get_typed_func::<(), ()>(&mut metered.store, START).unwrap().call(&mut metered.store, ()).unwrap();
    assert_eq!(metered.call(0).unwrap(), 3007);
}
