//! Writes the core and the parts. A part imports all that it needs from the core's exports, by name.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use rayon::prelude::*;
use wasm_encoder::{
    CodeSection, ConstExpr, DataCountSection, DataSection, ElementSection, Elements, EntityType, ExportKind,
    ExportSection, FuncType, Function, FunctionSection, GlobalSection, GlobalType, ImportSection, InstructionSink,
    MemorySection, MemoryType, Module, NameMap, NameSection, RefType, TableSection, TableType, TagKind, TagSection,
    TagType, TypeSection, ValType,
};

use super::SplitError;
use super::layout::{Home, Layout};
use super::read::{self, Callee, FunctionId};
use crate::sandbox::call_record;

/// The export that copies the data segments into a shared memory. Instantiation must not do that, since each thread is
/// an instance of the core.
const COPY_DATA: &str = "forkflush_copy_data";
const MAX_PAGES: u64 = 1 << 16;

/// What a core does in addition to running the program.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CoreKind {
    Plain,
    /// The core imports a shared memory.
    Threaded,
    /// Each function sets its bit in a row of exported globals, for [`call_record`].
    Recording,
}

/// Returns the core, and then the parts.
pub(super) fn write(program: &read::Module<'_>, layout: &Layout, kind: CoreKind) -> Result<Vec<Vec<u8>>, SplitError> {
    let types = program.types.iter().map(|ty| FuncType::try_from(ty.clone())).collect::<Result<Vec<_>, _>>()?;
    let mut memory = MemoryType::from(program.memory.ok_or("it has no memory")?);
    if kind == CoreKind::Threaded {
        memory.shared = true;
        memory.maximum = Some(MAX_PAGES);
    }
    let new = |home| Writer::new(program, layout, &types, home, kind, memory);
    let parts: Vec<_> = (0..layout.parts).into_par_iter().map(|part| new(Home::Part(part)).write_part()).collect();
    let needed_by_parts = parts.iter().flat_map(|(_, imported)| imported).copied().collect();
    let core = new(Home::Core).write_core(&needed_by_parts);
    Ok([core].into_iter().chain(parts.into_iter().map(|(module, _)| module)).collect())
}

/// Builds the sections of one module, which is the core or a part.
struct Writer<'a> {
    program: &'a read::Module<'a>,
    layout: &'a Layout,
    function_types: &'a [FuncType],
    home: Home,
    kind: CoreKind,
    memory: MemoryType,
    /// The index in this module of each function that it defines or imports.
    numbers: HashMap<FunctionId, u32>,
    function_count: u32,
    types: TypeSection,
    imports: ImportSection,
    functions: FunctionSection,
    elements: ElementSection,
    code: CodeSection,
    names: NameMap,
}

impl<'a> Writer<'a> {
    fn new(
        program: &'a read::Module<'a>,
        layout: &'a Layout,
        function_types: &'a [FuncType],
        home: Home,
        kind: CoreKind,
        memory: MemoryType,
    ) -> Self {
        let mut types = TypeSection::new();
        let mut imports = ImportSection::new();
        for function_type in function_types {
            types.ty().func_type(function_type);
        }
        if memory.shared || home != Home::Core {
            imports.import("env", "memory", memory);
        }
        Self {
            program,
            layout,
            function_types,
            home,
            kind,
            memory,
            numbers: HashMap::new(),
            function_count: 0,
            types,
            imports,
            functions: FunctionSection::new(),
            elements: ElementSection::new(),
            code: CodeSection::new(),
            names: NameMap::new(),
        }
    }

    /// Returns the encoded part, and the functions that it imports from the core.
    fn write_part(mut self) -> (Vec<u8>, BTreeSet<FunctionId>) {
        let program = self.program;
        let layout = self.layout;
        let home = self.home;
        self.imports.import("core", "table", table_type(0));
        for (name, global, _) in self.globals() {
            self.imports.import("core", &name, global);
        }
        for (name, tag) in self.tags() {
            self.imports.import("core", &name, tag);
        }
        let callees = layout.functions_in(home).flat_map(|id| program.function(id).direct_callees());
        let imported = BTreeSet::from_iter(callees.filter(|id| layout.home(*id) == Home::Core));
        imported.iter().for_each(|id| self.import("core", &id.to_string(), *id));
        self.add_own_functions();
        let own_slots = layout.table.iter().filter(|(_, id)| layout.home(*id) == home);
        self.fill_table(&Vec::from_iter(own_slots.map(|(slot, id)| (*slot, self.numbers[id]))));

        let mut module = Module::new();
        module.section(&self.types).section(&self.imports).section(&self.functions).section(&self.elements);
        module.section(&self.code).section(&self.name_section());
        (module.finish(), imported)
    }

    /// Returns the encoded core. It exports the functions `needed_by_parts`.
    fn write_core(mut self, needed_by_parts: &BTreeSet<FunctionId>) -> Vec<u8> {
        let source = self.program;
        for (id, function) in (0..).zip(&source.functions) {
            if let Some(module) = function.imported_from.filter(|module| !["env", "original"].contains(module)) {
                self.import(module, function.name, id);
            }
        }
        let load_type = self.add_type(&[ValType::I32]);
        self.imports.import("forkflush", "load_part", EntityType::Function(load_type));
        let load_part = self.next_number();
        self.add_own_functions();

        let table_size = self.fill_core_table(load_part);

        let mut exports = ExportSection::new();
        exports.export("memory", ExportKind::Memory, 0).export("table", ExportKind::Table, 0);
        if self.memory.shared {
            exports.export(COPY_DATA, ExportKind::Func, self.add_copy_data());
        }
        for (name, id) in &source.exports {
            exports.export(name, ExportKind::Func, self.numbers[id]);
        }
        for id in needed_by_parts {
            exports.export(&id.to_string(), ExportKind::Func, self.numbers[id]);
        }
        let mut tables = TableSection::new();
        let mut tags = TagSection::new();
        let mut globals = GlobalSection::new();
        tables.table(table_type(table_size));
        for (name, tag) in self.tags() {
            exports.export(&name, ExportKind::Tag, tags.len());
            tags.tag(tag);
        }
        for (name, global, value) in self.globals() {
            exports.export(&name, ExportKind::Global, globals.len());
            globals.global(global, &ConstExpr::i32_const(value.cast_signed()));
        }
        if self.kind == CoreKind::Recording {
            for word in 0..source.functions.len().div_ceil(64) {
                exports.export(&call_record::export_name(word), ExportKind::Global, globals.len());
                let bits = GlobalType { val_type: ValType::I64, mutable: true, shared: false };
                globals.global(bits, &ConstExpr::i64_const(0));
            }
        }
        let data = self.data_section();

        let mut module = Module::new();
        module.section(&self.types).section(&self.imports).section(&self.functions).section(&tables);
        if !self.memory.shared {
            module.section(MemorySection::new().memory(self.memory));
        }
        if !tags.is_empty() {
            module.section(&tags);
        }
        module.section(&globals).section(&exports).section(&self.elements);
        module.section(&DataCountSection { count: data.len() }).section(&self.code).section(&data);
        module.section(&self.name_section());
        module.finish()
    }

    /// Fills the table with the core's own functions, and with stubs for those of the parts. Returns the table's size.
    fn fill_core_table(&mut self, load_part: u32) -> u32 {
        let layout = self.layout;
        // One stub serves all functions of a part that have the same type.
        let mut stubs = BTreeMap::new();
        let mut filled = Vec::new();
        for (slot, id) in &layout.table {
            let number = match layout.home(*id) {
                Home::Core => self.numbers[id],
                Home::Part(part) => {
                    let type_index = self.program.function(*id).type_index;
                    *stubs.entry((part, type_index)).or_insert_with(|| self.add_stub(part, type_index, load_part))
                }
            };
            filled.push((*slot, number));
        }
        self.fill_table(&filled);
        filled.last().map_or(0, |(slot, _)| slot + 1)
    }

    /// The program's data. With a shared memory the segments are passive, and [`COPY_DATA`] copies them.
    fn data_section(&self) -> DataSection {
        let mut data = DataSection::new();
        for (address, bytes) in &self.program.data {
            if self.memory.shared {
                data.passive(bytes.iter().copied());
            } else {
                data.active(0, &ConstExpr::i32_const(address.cast_signed()), bytes.iter().copied());
            }
        }
        data
    }

    /// The name, type and first value of each global: the program's own, and then [`Self::called_slot`].
    fn globals(&self) -> Vec<(String, GlobalType, u32)> {
        let own = self.program.globals.iter().map(|global| (global.is_mutable, global.value));
        let describe = |(number, (mutable, value))| {
            let name = if number == 0 { "__stack_pointer".into() } else { format!("global {number}") };
            (name, GlobalType { val_type: ValType::I32, mutable, shared: false }, value)
        };
        own.chain([(true, 0)]).enumerate().map(describe).collect()
    }

    /// The global in which every call through the table leaves its slot, so that a stub knows which function it stood
    /// for.
    fn called_slot(&self) -> u32 {
        self.program.globals.len() as u32
    }

    fn tags(&self) -> Vec<(String, TagType)> {
        let tags = self.program.tags.iter().map(|index| TagType { kind: TagKind::Exception, func_type_idx: *index });
        tags.enumerate().map(|(number, tag)| (format!("tag {number}"), tag)).collect()
    }

    fn next_number(&mut self) -> u32 {
        self.function_count += 1;
        self.function_count - 1
    }

    /// Adds the type of a function that has no result, and returns the type's index.
    fn add_type(&mut self, parameters: &[ValType]) -> u32 {
        self.types.ty().function(parameters.iter().copied(), []);
        self.types.len() - 1
    }

    fn import(&mut self, module: &str, name: &str, id: FunctionId) {
        self.imports.import(module, name, EntityType::Function(self.program.function(id).type_index));
        let number = self.next_number();
        self.numbers.insert(id, number);
    }

    fn add_own_functions(&mut self) {
        let program = self.program;
        let own = Vec::from_iter(
            self.layout.functions_in(self.home).filter(|id| program.function(*id).imported_from.is_none()),
        );
        for id in &own {
            let number = self.next_number();
            self.numbers.insert(*id, number);
            let name = program.function(*id).name;
            if !name.is_empty() {
                self.names.append(number, name);
            }
        }
        for id in own {
            self.functions.function(program.function(id).type_index);
            let code = self.with_calls_rewritten(id);
            self.code.raw(&code);
        }
    }

    /// A function's code for this module. A call of a function that this module lacks goes through the table.
    fn with_calls_rewritten(&self, id: FunctionId) -> Vec<u8> {
        let function = self.program.function(id);
        let mut copied = function.first_instruction;
        let mut code = function.code[..copied].to_vec();
        if self.kind == CoreKind::Recording {
            let word = self.called_slot() + 1 + id / 64;
            InstructionSink::new(&mut code).global_get(word).i64_const(1 << (id % 64)).i64_or().global_set(word);
        }
        for call in &function.calls {
            code.extend_from_slice(&function.code[copied..call.bytes.start]);
            copied = call.bytes.end;
            let mut sink = InstructionSink::new(&mut code);
            let type_index = match call.callee {
                Callee::Function(callee) if self.numbers.contains_key(&callee) => {
                    sink.call(self.numbers[&callee]);
                    continue;
                }
                Callee::Function(callee) => {
                    sink.i32_const(self.layout.slots[&callee].cast_signed());
                    self.program.function(callee).type_index
                }
                Callee::OfType(type_index) => type_index,
                Callee::Trap => {
                    sink.unreachable();
                    continue;
                }
            };
            sink.global_set(self.called_slot()).global_get(self.called_slot()).call_indirect(0, type_index);
        }
        code.extend_from_slice(&function.code[copied..]);
        code
    }

    /// Adds a function that loads a part, and then calls what the part has put in the stub's slot. Returns the stub's
    /// number.
    fn add_stub(&mut self, part: u32, type_index: u32, load_part: u32) -> u32 {
        let mut stub = Function::new([]);
        let mut sink = stub.instructions();
        sink.i32_const(part.cast_signed()).call(load_part);
        for parameter in 0..self.function_types[type_index as usize].params().len() as u32 {
            sink.local_get(parameter);
        }
        sink.global_get(self.called_slot()).call_indirect(0, type_index).end();
        self.add_function(type_index, &stub)
    }

    fn add_copy_data(&mut self) -> u32 {
        let mut copy = Function::new([]);
        let mut sink = copy.instructions();
        for (segment, (address, bytes)) in (0..).zip(&self.program.data) {
            sink.i32_const(address.cast_signed()).i32_const(0).i32_const(bytes.len() as i32).memory_init(0, segment);
        }
        sink.end();
        let type_index = self.add_type(&[]);
        self.add_function(type_index, &copy)
    }

    fn add_function(&mut self, type_index: u32, function: &Function) -> u32 {
        self.functions.function(type_index);
        self.code.function(function);
        self.next_number()
    }

    /// Adds element segments for slots, which must be in order, each with the number of its function.
    fn fill_table(&mut self, filled: &[(u32, u32)]) {
        for run in filled.chunk_by(|(slot, _), (next, _)| slot + 1 == *next) {
            let numbers = Cow::from_iter(run.iter().map(|(_, number)| *number));
            self.elements.active(None, &ConstExpr::i32_const(run[0].0.cast_signed()), Elements::Functions(numbers));
        }
    }

    /// The names by which a crash reports functions.
    fn name_section(&self) -> NameSection {
        let mut section = NameSection::new();
        section.functions(&self.names);
        section
    }
}

fn table_type(minimum: u32) -> TableType {
    TableType { element_type: RefType::FUNCREF, table64: false, minimum: minimum.into(), maximum: None, shared: false }
}
