//! The answer to each request. Every other thread is stopped.

use super::Agent;
use crate::compiled;
use crate::debug::places::Variable;
use crate::debug::steps::Step;
use crate::debug::watch::{self, Watch};
use crate::debug::{Answer, Refusal, frames, shown, thread_names};
use crate::objects::ObjectExt;
use crate::stack::{self, FrameName, Reach};
use crate::state::Thread;
use crate::threads::Stopped;
use cilica_base::Mode;
use cilica_debug::{
    Assigned, Cause, FrameInfo, List, Location, MAX_BREAKPOINTS, Member, Place, Request, Root, Stop, ThreadId,
    ThreadInfo, VERSION, Value, Writer,
};
use cilica_heap::Object;
use cilica_metadata::{FieldDef, TypeDef};
use cilica_types::Known;
use core::fmt::Write;
use core::ops::ControlFlow;

fn thread_numbered(world: &Stopped, id: ThreadId) -> Answer<&Thread> {
    Ok(world.threads().find(|thread| thread.slot.id().0 == id).ok_or("there is no such thread")?)
}

impl Agent<'_> {
    pub(super) fn answer(&mut self, world: &Stopped, request: Request<'_>, out: &mut Writer<'_>) -> Answer<()> {
        let vm = self.thread.vm;
        match request {
            Request::Attach { version: VERSION, patience_ms } => self.attach(world, patience_ms)?,
            Request::Attach { .. } => return Err("the board was flashed by another release".into()),
            _ if !watch::is_debugger_attached(vm) => return Err("no debugger is attached".into()),
            Request::Detach => self.detach(world),
            Request::Status => _ = out.push(&self.stop()),
            Request::Configure { thrown, unhandled, own_modules } => {
                let mut own = Watch::NOTHING.own_modules;
                for module in own_modules {
                    *own.get_mut(module as usize / 64).ok_or("there are too many assemblies")? |= 1 << (module % 64);
                }
                self.change(world, |watch| {
                    (watch.thrown, watch.stops_at_unhandled, watch.own_modules) = (thrown, unhandled, own);
                })?;
            }
            Request::SetBreakpoints { locations } if locations.count() > MAX_BREAKPOINTS => {
                return Err("there are too many breakpoints".into());
            }
            Request::SetBreakpoints { mut locations } => {
                out.push(&self.change(world, |watch| watch.breakpoints.fill_with(|| locations.next()))?);
            }
            Request::Pause => self.is_paused = true,
            Request::Threads { from } => write_threads(world, from, out)?,

            _ if !self.is_holding => return Err("the program is running".into()),
            Request::Step { thread, frame, kind } => {
                let step = |id| Step::new(thread_numbered(world, id)?, frame, kind);
                let step = thread.map_or(Ok(Step::TO_FIRST_STATEMENT), step)?;
                self.change(world, |watch| watch.step = Some(step))?;
            }
            Request::Resume { keeps_step } => {
                if !keeps_step && self.shared.lock().watch.step.is_some() {
                    self.change(world, |watch| watch.step = None)?;
                }
                self.release();
            }
            Request::Frames { thread, from, count } => {
                self.write_frames(thread_numbered(world, thread)?, from, count, out)
            }
            Request::MethodName { thread, frame } => {
                let method = frames::find(thread_numbered(world, thread)?, frame)?.managed.code.method;
                // A name that is too long keeps its start.
                _ = write!(out, "{}", FrameName { method, il_offset: None, parameter_names: true });
            }
            Request::Read { places } => self.write_values(world, places, out)?,
            Request::ReadText { object, from } => {
                shown::write_units(self.shown.object(object)?, from, out, usize::MAX)?
            }
            Request::Write { place, value } => self.assign(world, place, value)?,
            Request::DescribeType { ty } => self.shown.describe_type(ty, out)?,
            Request::Fields { ty, from } => self.shown.write_fields(ty, from, out)?,
            Request::FindType { module, row } => {
                out.push(&self.shown.type_id(vm.universe.module(module)?.definition(TypeDef(row))?.ty()?)?);
            }
        }
        Ok(())
    }

    fn change(&self, world: &Stopped, edit: impl FnOnce(&mut Watch)) -> Answer<u32> {
        Ok(watch::change(self.thread.vm, self.shared, world, edit)?)
    }

    fn attach(&mut self, world: &Stopped, patience_ms: Option<u32>) -> Answer<()> {
        let vm = self.thread.vm;
        if matches!(vm.options.mode, Mode::Aot | Mode::AotOnly) {
            return Err("precompiled code cannot be debugged: use the mode `tiered`, `interp` or `jit`".into());
        }
        self.detach(world);
        self.change(world, |watch| watch.is_attached = true)?;
        self.patience_ns = patience_ms.map(|patience| u64::from(patience) * 1_000_000);
        // Code from a `Release` build has had no frame states so far.
        let lacks_states = |method| watch::can_be_watched(method) && !method.module.is_built_for_debugging;
        compiled::invalidate_where(vm, world, &lacks_states, &|_| false);
        Ok(())
    }

    fn write_frames(&mut self, thread: &Thread, from: u32, count: u32, out: &mut Writer<'_>) {
        let (mut skipped, mut written) = (0..from, 0..count);
        _ = stack::walk(thread, Reach::WholeStack, |frame| {
            let method = frame.code.method;
            let location =
                Location { module: method.module.index, method: method.row.0, il_offset: frame.position().il_offset };
            let mut write = || {
                written.next()?;
                out.push(&FrameInfo {
                    location,
                    owner: frame.code.debug.and_then(|_| self.shown.type_id(method.owner).ok()),
                })
            };
            if skipped.next().is_some() || write().is_some() {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        });
    }

    fn write_values(&mut self, world: &Stopped, places: List<'_, Place<'_>>, out: &mut Writer<'_>) -> Answer<()> {
        let scratch = self.thread.vm.memory.scratch();
        for place in places {
            let written = match self.locate(world, place).and_then(|variable| self.shown.write_value(variable, out)) {
                Ok(written) => written,
                Err(Refusal::OptimizedAway) => out.push(&Value::OptimizedAway),
                Err(refusal) => {
                    let reason = scratch.format(format_args!("{refusal}"))?;
                    out.push(&Value::Unreadable { reason: &reason[..reason.floor_char_boundary(200)] })
                }
            };
            if written.is_none() {
                break;
            }
        }
        Ok(())
    }

    fn locate(&self, world: &Stopped, Place { root, mut path }: Place<'_>) -> Answer<Variable> {
        let field = |owner, row| Ok::<_, Refusal>(self.shown.ty(owner)?.field(FieldDef(row))?);
        let root = match root {
            Root::Variable { thread, frame: depth, index } => {
                let mut frame = frames::find(thread_numbered(world, thread)?, depth)?;
                frame.is_trapped = depth == 0
                    && matches!(self.stop(), Some(Stop { thread: Some(id), cause: Cause::Statement { .. } }) if id == thread);
                frame.variable(index)?
            }
            Root::Object { object } => Variable::holding(self.shown.object(object)?)?,
            Root::Static { owner, row, thread } => {
                Variable::of_static(self.thread.vm, field(owner, row)?, thread_numbered(world, thread).ok())?
            }
            Root::Exception => {
                let exception = self.shared.lock().posted.and_then(|(_, handle)| handle?.target());
                Variable::holding(exception.ok_or("the program has not stopped for an exception")?)?
            }
        };
        path.try_fold(root, |variable, member| match member {
            Member::Field { owner, row } => variable.field(field(owner, row)?),
            Member::Element { index } => variable.element(index),
            Member::Dimension { index } => variable.dimension(index),
        })
    }

    fn assign(&self, world: &Stopped, place: Place<'_>, value: Assigned<'_>) -> Answer<()> {
        let (vm, variable) = (self.thread.vm, self.locate(world, place)?.followed()?);
        match value {
            Assigned::Bits { ty, bits } => variable.assign_bits(self.shown.ty(ty)?, bits),
            Assigned::Null => variable.assign_reference(vm, None),
            Assigned::Object { object } => variable.assign_reference(vm, Some(self.shown.object(object)?)),
            Assigned::Text { text } => variable.assign_reference(vm, Some(self.new_string(text)?)),
        }?;
        // Compiled code may hold the old value in a register.
        compiled::invalidate_where(vm, world, &watch::can_be_watched, &|_| false);
        Ok(())
    }

    /// It makes no collection, which could not start during the agent's own stop.
    fn new_string(&self, text: &str) -> Answer<Object> {
        let vm = self.thread.vm;
        let shape = &vm.universe.known(Known::String)?.class()?.shape;
        let string = vm.heap.allocate_essential(shape, text.encode_utf16().count() as u32)?;
        // SAFETY: the string is new.
        unsafe { string.elements() }.iter_mut().zip(text.encode_utf16()).for_each(|(slot, unit)| *slot = unit);
        Ok(string)
    }
}

fn write_threads(world: &Stopped, from: u32, out: &mut Writer<'_>) -> Answer<()> {
    for thread in world.threads().filter(|thread| thread_names::entry_point(thread).is_some()).skip(from as usize) {
        let scratch = thread.vm.memory.scratch();
        let name = scratch.format(format_args!("{}", thread_names::name_of(thread)))?;
        if out.push(&ThreadInfo { id: thread.slot.id().0, name }).is_none() {
            break;
        }
    }
    Ok(())
}
