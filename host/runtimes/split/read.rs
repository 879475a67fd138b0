//! Parses a module of the kind that wasm-ld makes from C. Anything that wasm-ld would not make is an error.

use std::ops::Range;

use rayon::prelude::*;
use wasmparser::{
    ConstExpr, DataKind, ElementItems, ElementKind, ExternalKind, FuncType, FunctionBody, KnownCustom, MemoryType,
    Name, NameSectionReader, Operator, Parser, Payload, TypeRef,
};

use super::SplitError;

/// An index into [`Module::functions`].
pub(super) type FunctionId = u32;

#[derive(Default)]
pub(super) struct Module<'a> {
    pub types: Vec<FuncType>,
    /// The imported functions come first.
    pub functions: Vec<Function<'a>>,
    pub memory: Option<MemoryType>,
    /// The type index of each exception tag.
    pub tags: Vec<u32>,
    /// The first global is the stack pointer.
    pub globals: Vec<Global>,
    pub exports: Vec<(&'a str, FunctionId)>,
    /// The filled slots of the table, in order, each with its function.
    pub table: Vec<(u32, FunctionId)>,
    /// Each data segment's address and bytes.
    pub data: Vec<(u32, &'a [u8])>,
}

pub(super) struct Global {
    pub is_mutable: bool,
    pub value: u32,
}

pub(super) struct Function<'a> {
    pub name: &'a str,
    pub type_index: u32,
    /// The module that the function is imported from. An imported function has no code.
    pub imported_from: Option<&'a str>,
    pub code: &'a [u8],
    /// Where in `code` the declaration of its locals ends.
    pub first_instruction: usize,
    pub calls: Vec<Call>,
}

/// A call instruction, which must be rewritten when functions get new numbers.
pub(super) struct Call {
    /// Where the instruction is in its function's code.
    pub bytes: Range<usize>,
    pub callee: Callee,
}

#[derive(Clone, Copy)]
pub(super) enum Callee {
    Function(FunctionId),
    /// An indirect call through the table, with its type index.
    OfType(u32),
    /// The call is replaced by a trap.
    Trap,
}

impl Function<'_> {
    pub fn direct_callees(&self) -> impl Iterator<Item = FunctionId> {
        self.calls.iter().filter_map(|call| match call.callee {
            Callee::Function(id) => Some(id),
            Callee::OfType(_) | Callee::Trap => None,
        })
    }
}

pub(super) fn read(bytes: &[u8]) -> Result<Module<'_>, SplitError> {
    let mut module = Module::default();
    let mut bodies = Vec::new();
    for payload in Parser::new(0).parse_all(bytes) {
        match payload? {
            Payload::CodeSectionEntry(body) => bodies.push(body),
            section => module.read_section(section)?,
        }
    }
    let first_defined = module.functions.len() - bodies.len();
    module.functions[first_defined..].par_iter_mut().zip(bodies).try_for_each(|(function, body)| {
        function.code = body.as_bytes();
        function.first_instruction = body.get_operators_reader()?.original_position() - body.range().start;
        function.calls = find_calls(&body)?;
        Ok::<_, SplitError>(())
    })?;
    module.table.sort_unstable();
    Ok(module)
}

impl<'a> Module<'a> {
    pub fn function(&self, id: FunctionId) -> &Function<'a> {
        &self.functions[id as usize]
    }

    fn read_section(&mut self, section: Payload<'a>) -> Result<(), SplitError> {
        let function = |name, type_index, imported_from| Function {
            name,
            type_index,
            imported_from,
            code: &[],
            first_instruction: 0,
            calls: Vec::new(),
        };
        match section {
            Payload::TypeSection(types) => self.types = types.into_iter_err_on_gc_types().collect::<Result<_, _>>()?,
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    let import = import?;
                    match import.ty {
                        TypeRef::Func(index) => self.functions.push(function(import.name, index, Some(import.module))),
                        TypeRef::Memory(_) | TypeRef::Table(_) => {}
                        _ => return Err(format!("the import `{}` is no function", import.name).into()),
                    }
                }
            }
            Payload::FunctionSection(types) => {
                for index in types {
                    self.functions.push(function("", index?, None));
                }
            }
            Payload::MemorySection(memories) => {
                self.memory = memories.into_iter().next().transpose()?;
            }
            Payload::TagSection(tags) => {
                for tag in tags {
                    self.tags.push(tag?.func_type_idx);
                }
            }
            Payload::GlobalSection(globals) => {
                for global in globals {
                    let global = global?;
                    self.globals.push(Global { is_mutable: global.ty.mutable, value: constant(&global.init_expr)? });
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    let export = export?;
                    if export.kind == ExternalKind::Func {
                        self.exports.push((export.name, export.index));
                    }
                }
            }
            Payload::ElementSection(segments) => {
                for segment in segments {
                    let segment = segment?;
                    let (ElementKind::Active { offset_expr, .. }, ElementItems::Functions(ids)) =
                        (segment.kind, segment.items)
                    else {
                        return Err("its table is not filled from a plain list".into());
                    };
                    for (slot, id) in (constant(&offset_expr)?..).zip(ids) {
                        self.table.push((slot, id?));
                    }
                }
            }
            Payload::DataSection(segments) => {
                for segment in segments {
                    let segment = segment?;
                    // No code can use a passive segment, since there is no count of segments. Wizer leaves some behind.
                    let DataKind::Active { offset_expr, .. } = segment.kind else { continue };
                    self.data.push((constant(&offset_expr)?, segment.data));
                }
            }
            Payload::CustomSection(custom) => {
                if let KnownCustom::Name(subsections) = custom.as_known() {
                    self.read_names(subsections)?;
                }
            }
            Payload::DataCountSection { .. } => return Err("its code uses segments of data".into()),
            Payload::StartSection { .. } => return Err("it has a start function".into()),
            _ => {}
        }
        Ok(())
    }

    /// Names the functions that the module defines. An imported function keeps the name of its import.
    fn read_names(&mut self, subsections: NameSectionReader<'a>) -> Result<(), SplitError> {
        for subsection in subsections {
            let Name::Function(names) = subsection? else { continue };
            for naming in names {
                let naming = naming?;
                let function = self.functions.get_mut(naming.index as usize).ok_or("a name has no function")?;
                if function.imported_from.is_none() {
                    function.name = naming.name;
                }
            }
        }
        Ok(())
    }
}

fn constant(expression: &ConstExpr<'_>) -> Result<u32, SplitError> {
    match expression.get_operators_reader().read()? {
        Operator::I32Const { value } => Ok(value.cast_unsigned()),
        other => Err(format!("{other:?} is not a plain constant").into()),
    }
}

fn find_calls(body: &FunctionBody<'_>) -> Result<Vec<Call>, SplitError> {
    let mut operators = body.get_operators_reader()?;
    let mut calls = Vec::new();
    let base = body.range().start;
    while !operators.eof() {
        let start = operators.original_position();
        let callee = match operators.read()? {
            Operator::Call { function_index } => Callee::Function(function_index),
            Operator::CallIndirect { type_index, .. } => Callee::OfType(type_index),
            other @ (Operator::RefFunc { .. } | Operator::ReturnCall { .. } | Operator::ReturnCallIndirect { .. }) => {
                return Err(format!("{other:?} cannot be moved to another module").into());
            }
            _ => continue,
        };
        calls.push(Call { bytes: start - base..operators.original_position() - base, callee });
    }
    Ok(calls)
}
