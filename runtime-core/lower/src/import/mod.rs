//! The importer: it follows the reachable IL of one method instance, checks it, and writes its register code.
//!
//! Each block is imported once, lowest offset first. A branch whose outcome is known reaches only one side, so
//! nothing that the other side names is ever loaded.

mod arithmetic;
mod arrays;
mod blocks;
mod boxed_calls;
mod branches;
mod calls;
mod debugging;
mod delegates;
mod fields;
mod handlers;
mod instructions;
mod memory;
mod objects;
mod regions;
mod scan;
mod stack;
mod trivial;
mod unmanaged_calls;
mod unsafe_accessors;
mod untracked;
mod value;
mod variables;

use crate::draft::Draft;
use crate::stop::{Lowered, Stop, invalid};
use crate::{Code, Op};
use blocks::{Block, BlockId, Carrier, Progress, Rank};
use cilica_base::{Arena, Map, OutOfMemory, Table, Vec};
use cilica_metadata::cil::Instruction;
use cilica_metadata::{Body, Token};
use cilica_types::{Context, Kind, Known, Method, Role, Scope, Signature, Ty, Universe};
use debugging::Debugging;
use handlers::Handlers;
use regions::{RegionId, Regions};
use variables::Variables;

pub use branches::{Flow, Test};
pub use memory::Location;
pub use objects::is_byref_like;
pub use stack::scalar_of;
pub use value::{Fact, Pending, Source, Value, is_same_class};

/// Each pass widens stack slots that the last one found too narrow. Real code needs two at most.
const MAX_PASSES: usize = 16;

/// The prefixes of the current instruction.
#[derive(Clone, Copy, Default)]
pub struct Prefixes {
    pub constrained: Option<Token>,
    pub is_readonly: bool,
    pub is_tail: bool,
    pub is_unaligned: bool,
    pub is_volatile: bool,
}

pub struct Importer<'a> {
    pub arena: &'a Arena<'a>,
    pub universe: &'static Universe,
    pub method: Method,
    pub signature: &'static Signature,
    pub draft: Draft<'a>,
    pub stack: Vec<'a, Value>,
    pub prefixes: Prefixes,
    scope: Scope,
    context: Context<'static>,
    code: &'static [u8],
    variables: Variables<'a>,
    debugging: Debugging<'a>,
    handlers: Handlers<'a>,
    regions: Regions<'a>,
    blocks: Table<'a, BlockId, Block<'a>>,
    /// No earlier block is queued.
    first_queued: usize,
    carriers: Map<'a, (usize, Carrier), crate::Reg>,
    widened: Map<'a, (BlockId, usize), Kind>,
    must_repeat: bool,

    /// The current block's innermost region.
    region: Option<RegionId>,
    block_end: u32,
    /// The offset of the instruction after the current one.
    next: u32,
    /// A type whose static constructor the block has already started.
    initialized: Option<Ty>,
}

/// Lowers a method, or one of its filters, from IL whose tokens `scope` resolves.
pub fn import<'a>(arena: &'a Arena<'a>, method: Method, scope: Scope, body: &Body<'static>) -> Lowered<&'static Code> {
    let mut widened = Map::new(arena);
    for _ in 0..MAX_PASSES {
        let mut importer = Importer::new(arena, method, scope, body)?;
        importer.widened = widened;
        importer.import_body().map_err(|stop| stop.at(importer.draft.position.il_offset))?;
        if !importer.must_repeat {
            return importer.finish();
        }
        widened = importer.widened;
    }
    Err(invalid!("the types of its stack slots do not settle"))
}

impl<'a> Importer<'a> {
    /// An importer for code that has no IL. The caller writes one chunk, which starts with [`Importer::load_parameters`].
    pub fn without_body(arena: &'a Arena<'a>, method: Method) -> Lowered<Self> {
        let mut importer = Self::new(arena, method, Scope::of(method.module), &Body::default())?;
        importer.start_chunk(0, Rank::Block)?;
        Ok(importer)
    }

    fn new(arena: &'a Arena<'a>, method: Method, scope: Scope, body: &Body<'static>) -> Lowered<Self> {
        let signature = method.signature()?;
        let declared = if let Role::Filter(_) = method.role { method.in_role(Role::Declared)? } else { method };
        let (parameters, locals) = (declared.signature()?.parameters, variables::local_types(arena, scope, body)?);
        let scan = scan::scan(arena, body, parameters.len(), locals.len())?;
        let regions = Regions::new(arena, body.clauses().flatten())?;
        let mut blocks = Table::new(arena);
        blocks.rows_mut().extend(scan.blocks.iter().map(|&start| Block {
            start,
            region: regions.innermost_at(start),
            progress: Progress::Unreached,
            stack: &[],
            assigned: 0,
        }))?;
        let mut importer = Self {
            arena,
            universe: scope.module.universe,
            method,
            signature,
            stack: Vec::with_capacity(arena, 8)?,
            prefixes: Prefixes::default(),
            scope,
            context: method.context(),
            code: body.code,
            variables: Variables::new(arena, parameters, locals, scan.usage, body.init_locals)?,
            debugging: Debugging::new(arena, method)?,
            handlers: Handlers::new(arena, body)?,
            draft: Draft::new(arena, blocks.len(), 8 + body.code.len() / 3)?,
            regions,
            blocks,
            first_queued: 0,
            carriers: Map::new(arena),
            widened: Map::new(arena),
            must_repeat: false,
            region: None,
            block_end: 0,
            next: 0,
            initialized: None,
        };
        importer.declare_variables(body)?;
        Ok(importer)
    }

    fn import_body(&mut self) -> Lowered {
        self.start_chunk(0, Rank::Entry)?;
        if let Role::Filter(clause) = self.method.role {
            self.enter_filter(clause.into())?;
        } else {
            self.initialize_owner()?;
            self.enter_monitor()?;
            self.jump(0)?;
        }
        loop {
            self.emit_handler_entries()?;
            let Some(block) = self.next_block() else { break };
            self.enter_block(block)?;
            match self.import_block() {
                Err(Stop::Load(error)) if !error.is_transient() => {
                    self.emit(Op::Fail(self.method.loader.memory.alloc(error)?))?
                }
                other => other?,
            }
        }
        self.emit_cleanup_exits()?;
        let body_steps = self.draft.step_count();
        self.emit_prologue()?;
        self.debugging.prologue_ops = self.draft.step_count() - body_steps;
        Ok(())
    }

    fn import_block(&mut self) -> Lowered {
        while self.next < self.block_end {
            self.release_temporaries();
            self.prefixes = Prefixes::default();
            self.draft.position.il_offset = self.next;
            self.mark_statement()?;
            let instruction = self.read_instruction()?;
            if self.instruction(instruction)? == Flow::Ends {
                return Ok(());
            }
        }
        self.jump(self.next.into())
    }

    pub fn finish(self) -> Lowered<&'static Code> {
        // A refused allocation may have passed for something that cannot be folded, and the code would then differ.
        if self.arena.budget().is_some_and(|budget| budget.refusal().is_some()) {
            return Err(OutOfMemory.into());
        }
        let environment = self.variables.environment.filter(|_| self.method.role == Role::Declared);
        let debug = self.debug_info()?;
        Ok(self.draft.finish(self.method.loader.memory, self.method, self.signature, environment, debug)?)
    }

    /// The next instruction, if only the current one leads to it.
    fn following(&self) -> Option<Instruction> {
        scan::decode(self.code, self.next).ok().filter(|_| self.next < self.block_end)
    }

    fn resolve_type(&self, token: Token) -> Lowered<Ty> {
        let ty = self.scope.resolve_type(token, self.context)?;
        self.validate(ty).map(|()| ty)
    }

    /// The types that the class library's code names are taken on trust.
    fn validate(&self, ty: Ty) -> Lowered {
        Ok(if self.scope.module.packed.is_user() { ty.validate() } else { Ok(()) }?)
    }

    pub fn known(&self, known: Known) -> Lowered<Ty> {
        Ok(self.universe.known(known)?)
    }
}
