//! The functions that the meter adds for instructions whose cost depends on an operand.

use wasm_encoder::{BlockType, InstructionSink, MemArg};

use super::prices::{BULK_BYTES_PER_FUEL, TABLE_ELEMENT_FUEL};
use super::write::{AddedIndices, Body};

const NO_LOCALS: &[u8] = &[0];
/// The parameters of [`copy`] and [`fill`]. In [`fill`], the second is the byte to fill with.
const TARGET: u32 = 0;
const SOURCE: u32 = 1;
const SIZE: u32 = 2;

/// The widths of the accesses that do a short copy or fill. Short ones are by far the commonest, and a call of the host
/// takes several times as long as they do. A copy or fill of up to twice a width is done as two accesses that overlap:
/// one at its start and one at its end.
const WIDTHS: [u32; 5] = [16, 8, 4, 2, 1];

/// Returns a function that takes a number of bytes, charges for them, and returns the number.
pub(super) fn charge_bytes(added: AddedIndices) -> Body {
    charge_for_parameter(added, |sink| sink.i64_const(BULK_BYTES_PER_FUEL.into()).i64_div_u())
}

/// As [`charge_bytes`], for elements of a table.
pub(super) fn charge_elements(added: AddedIndices) -> Body {
    charge_for_parameter(added, |sink| sink.i64_const(TABLE_ELEMENT_FUEL.into()).i64_mul())
}

fn charge_for_parameter(
    added: AddedIndices,
    to_fuel: impl for<'a, 'b> FnOnce(&'a mut InstructionSink<'b>) -> &'a mut InstructionSink<'b>,
) -> Body {
    let mut body = Body::new(added, NO_LOCALS);
    to_fuel(body.sink().global_get(added.counter).local_get(0).i64_extend_i32_u()).i64_sub().global_set(added.counter);
    body.check();
    body.sink().local_get(0).end();
    body
}

/// Returns the function that stands for `memory.copy`.
pub(super) fn copy(added: AddedIndices) -> Body {
    let mut body = short_cases(added, |sink, width| {
        // Both loads come before both stores, since the two ranges may overlap.
        sink.local_get(TARGET).local_get(SOURCE);
        load(sink, width);
        address_of_last(sink, TARGET, width);
        address_of_last(sink, SOURCE, width);
        load(sink, width);
        store(sink, width);
        store(sink, width);
    });
    body.sink().local_get(TARGET).local_get(SOURCE).local_get(SIZE).call(added.charge_bytes).memory_copy(0, 0).end();
    body
}

/// Returns the function that stands for `memory.fill`.
pub(super) fn fill(added: AddedIndices) -> Body {
    let mut body = short_cases(added, |sink, width| {
        sink.local_get(TARGET);
        repeated_byte(sink, width);
        store(sink, width);
        address_of_last(sink, TARGET, width);
        repeated_byte(sink, width);
        store(sink, width);
    });
    body.sink().local_get(TARGET).local_get(SOURCE).local_get(SIZE).call(added.charge_bytes).memory_fill(0).end();
    body
}

/// Starts a body that returns after `write_case` if the size is between a width and twice that.
fn short_cases(added: AddedIndices, write_case: impl Fn(&mut InstructionSink<'_>, u32)) -> Body {
    let mut body = Body::new(added, NO_LOCALS);
    let mut sink = body.sink();
    sink.local_get(SIZE).i32_const(2 * WIDTHS[0].cast_signed()).i32_le_u().if_(BlockType::Empty);
    for width in WIDTHS {
        sink.local_get(SIZE).i32_const(width.cast_signed()).i32_ge_u().if_(BlockType::Empty);
        write_case(&mut sink, width);
        sink.return_().end();
    }
    sink.end();
    body
}

fn address_of_last(sink: &mut InstructionSink<'_>, start: u32, width: u32) {
    sink.local_get(start).local_get(SIZE).i32_add().i32_const(width.cast_signed()).i32_sub();
}

const UNALIGNED: MemArg = MemArg { offset: 0, align: 0, memory_index: 0 };

fn load(sink: &mut InstructionSink<'_>, width: u32) {
    match width {
        16 => sink.v128_load(UNALIGNED),
        8 => sink.i64_load(UNALIGNED),
        4 => sink.i64_load32_u(UNALIGNED),
        2 => sink.i64_load16_u(UNALIGNED),
        _ => sink.i64_load8_u(UNALIGNED),
    };
}

fn store(sink: &mut InstructionSink<'_>, width: u32) {
    match width {
        16 => sink.v128_store(UNALIGNED),
        8 => sink.i64_store(UNALIGNED),
        4 => sink.i64_store32(UNALIGNED),
        2 => sink.i64_store16(UNALIGNED),
        _ => sink.i64_store8(UNALIGNED),
    };
}

fn repeated_byte(sink: &mut InstructionSink<'_>, width: u32) {
    sink.local_get(SOURCE);
    if width == 16 {
        sink.i8x16_splat();
    } else {
        sink.i32_const(0xff).i32_and().i64_extend_i32_u().i64_const(0x0101_0101_0101_0101).i64_mul();
    }
}
