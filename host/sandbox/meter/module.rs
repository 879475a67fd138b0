//! Writes a module again with the counter, the host's function and the metered bodies.

use std::convert::Infallible;

use rayon::prelude::*;
use wasm_encoder::reencode::{Error, Reencode};
use wasm_encoder::{
    BranchHints, CodeSection, ConstExpr, ElementSection, EntityType, ExportKind, ExportSection, FunctionSection,
    GlobalSection, GlobalType, ImportSection, Module, NameMap, NameSection, RawSection, TypeSection, ValType,
};
use wasmparser::{FuncType, FunctionBody, KnownCustom, Name, NameSectionReader, Parser, Payload, TypeRef};

use super::write::{self, AddedIndices, Body};
use super::{COUNTER, Role, SLICE_ENDED, START, bulk, spill};

const COUNTER_TYPE: GlobalType = GlobalType { val_type: ValType::I64, mutable: true, shared: false };

/// Returns a module that counts its own fuel. The given module must be valid. Otherwise its code could name the
/// counter, which comes after its own globals.
pub(in crate::sandbox) fn add_meter(module: &[u8], role: Role) -> Result<Vec<u8>, Error> {
    let payloads = Parser::new(0).parse_all(module).collect::<Result<Vec<_>, _>>()?;
    let counts = Counts::of(&payloads)?;
    let first_added = counts.imported_functions + 1 + counts.type_of_each_function.len() as u32;
    let mut added = AddedIndices {
        counter: counts.globals,
        slice_ended: counts.imported_functions,
        charge_bytes: first_added,
        charge_elements: first_added + 1,
        copy: first_added + 2,
        fill: first_added + 3,
    };
    let mut sections = Sections::default();
    for payload in payloads {
        sections.read(payload, module, &mut added)?;
    }

    let functions = sections.bodies.par_iter().zip(&counts.type_of_each_function);
    let metered = functions
        .map(|(function, index)| write::metered(function, counts.types[*index as usize].params(), role, added));
    let mut bodies: Vec<Body> = metered.collect::<Result<_, _>>()?;
    let [no_values, count_to_count, three_numbers] = [0, 1, 2].map(|offset| counts.types.len() as u32 + offset);
    sections.types.ty().function([], []);
    sections.types.ty().function([ValType::I32], [ValType::I32]);
    sections.types.ty().function([ValType::I32; 3], []);
    sections.imports.import(SLICE_ENDED.0, SLICE_ENDED.1, EntityType::Function(no_values));
    sections.functions.function(count_to_count).function(count_to_count);
    bodies.extend([bulk::charge_bytes(added), bulk::charge_elements(added)]);
    if counts.has_memory {
        sections.functions.function(three_numbers).function(three_numbers);
        bodies.extend([bulk::copy(added), bulk::fill(added)]);
    }
    match role {
        Role::Program | Role::Runtime => {
            sections.globals.global(COUNTER_TYPE, &ConstExpr::i64_const(0));
            sections.exports.export(COUNTER, ExportKind::Global, added.counter);
            sections.exports.export(SLICE_ENDED.1, ExportKind::Func, added.slice_ended);
        }
        Role::Part => {
            assert!(sections.globals.is_empty(), "a part has only the globals of its core");
            sections.imports.import("core", COUNTER, COUNTER_TYPE);
        }
    }
    spill::add_spare_globals(&mut sections.globals);
    Ok(sections.write(bodies, added))
}

#[derive(Default)]
struct Counts {
    types: Vec<FuncType>,
    imported_functions: u32,
    /// The index in `types` for each function that is not imported.
    type_of_each_function: Vec<u32>,
    globals: u32,
    has_memory: bool,
}

impl Counts {
    fn of(payloads: &[Payload<'_>]) -> wasmparser::Result<Self> {
        let mut counts = Self::default();
        for payload in payloads {
            match payload {
                Payload::TypeSection(types) => {
                    for function_type in types.clone().into_iter_err_on_gc_types() {
                        counts.types.push(function_type?);
                    }
                }
                Payload::FunctionSection(functions) => {
                    for type_index in functions.clone() {
                        counts.type_of_each_function.push(type_index?);
                    }
                }
                Payload::GlobalSection(globals) => counts.globals += globals.count(),
                Payload::MemorySection(memories) => counts.has_memory |= memories.count() > 0,
                Payload::ImportSection(imports) => {
                    for import in imports.clone().into_imports() {
                        match import?.ty {
                            TypeRef::Func(_) | TypeRef::FuncExact(_) => counts.imported_functions += 1,
                            TypeRef::Global(_) => counts.globals += 1,
                            TypeRef::Memory(_) => counts.has_memory = true,
                            TypeRef::Table(_) | TypeRef::Tag(_) => {}
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(counts)
    }
}

impl Reencode for AddedIndices {
    type Error = Infallible;

    fn function_index(&mut self, function: u32) -> Result<u32, Error> {
        Ok(self.renumbered(function))
    }
}

/// The sections of the new module. Raw sections are copied unchanged.
#[derive(Default)]
struct Sections<'a> {
    types: TypeSection,
    imports: ImportSection,
    functions: FunctionSection,
    tables_memories_and_tags: Vec<RawSection<'a>>,
    globals: GlobalSection,
    exports: ExportSection,
    elements: ElementSection,
    data_count: Option<RawSection<'a>>,
    bodies: Vec<FunctionBody<'a>>,
    data: Option<RawSection<'a>>,
    function_names: NameMap,
}

impl<'a> Sections<'a> {
    fn read(&mut self, payload: Payload<'a>, module: &'a [u8], added: &mut AddedIndices) -> Result<(), Error> {
        let raw = payload.as_section().and_then(|(id, range)| Some(RawSection { id, data: module.get(range)? }));
        match payload {
            Payload::TypeSection(types) => added.parse_type_section(&mut self.types, types)?,
            Payload::ImportSection(imports) => added.parse_import_section(&mut self.imports, imports)?,
            Payload::FunctionSection(functions) => added.parse_function_section(&mut self.functions, functions)?,
            Payload::TableSection(_) | Payload::MemorySection(_) | Payload::TagSection(_) => {
                self.tables_memories_and_tags.extend(raw);
            }
            Payload::GlobalSection(globals) => added.parse_global_section(&mut self.globals, globals)?,
            Payload::ExportSection(exports) => added.parse_export_section(&mut self.exports, exports)?,
            Payload::StartSection { func, .. } => {
                self.exports.export(START, ExportKind::Func, added.renumbered(func));
            }
            Payload::ElementSection(elements) => added.parse_element_section(&mut self.elements, elements)?,
            Payload::DataCountSection { .. } => self.data_count = raw,
            Payload::CodeSectionEntry(body) => self.bodies.push(body),
            Payload::DataSection(_) => self.data = raw,
            Payload::CustomSection(custom) => {
                if let KnownCustom::Name(names) = custom.as_known() {
                    self.read_function_names(names, *added);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Keeps the names by which a crash names its functions. A valid module may have malformed names, which are left
    /// out.
    fn read_function_names(&mut self, section: NameSectionReader<'_>, added: AddedIndices) {
        for subsection in section.map_while(Result::ok) {
            let Name::Function(names) = subsection else { continue };
            for naming in names.into_iter().map_while(Result::ok) {
                if naming.index < added.charge_bytes - 1 {
                    self.function_names.append(added.renumbered(naming.index), naming.name);
                }
            }
        }
    }

    fn write(self, bodies: Vec<Body>, added: AddedIndices) -> Vec<u8> {
        let mut code = CodeSection::new();
        let mut hints = BranchHints::new();
        for (number, body) in (added.slice_ended + 1..).zip(bodies) {
            code.raw(&body.bytes);
            hints.function_hints(number, body.hints);
        }
        let mut names = NameSection::new();
        names.functions(&self.function_names);

        let mut module = Module::new();
        module.section(&self.types).section(&self.imports).section(&self.functions);
        for section in &self.tables_memories_and_tags {
            module.section(section);
        }
        module.section(&self.globals).section(&self.exports).section(&self.elements);
        if let Some(data_count) = &self.data_count {
            module.section(data_count);
        }
        module.section(&hints).section(&code);
        if let Some(data) = &self.data {
            module.section(data);
        }
        module.section(&names);
        module.finish()
    }
}
