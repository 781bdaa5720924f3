//! Which thread each thread waits for, from the fields of `pack/overlay/Threading`.

use crate::debug::record::{Record, thread_static};
use crate::debug::thread_names::{managed_id, name_of};
use crate::objects::ObjectExt;
use crate::state::Thread;
use crate::threads::MostlyStopped;
use cilica_heap::{Handle, Object};
use cilica_types::{Definition, Ty};
use core::fmt::{Result, Write};

/// `FatMonitor.HeldThin`.
const HELD_THIN: i32 = -1;

pub(super) fn is_lock(definition: &Definition) -> bool {
    (definition.namespace, definition.name) == ("System.Threading", "Lock")
}

#[derive(Clone, Copy)]
enum Awaited {
    /// Of an object of this type.
    Monitor(Ty),
    Lock,
    Mutex,
    End,
}

pub(super) struct Waits<'a> {
    pub world: &'a MostlyStopped,
    /// Every `System.Threading.Lock`. A thread that waits for one knows only its event.
    pub locks: &'a [Object],
}

impl Waits<'_> {
    /// What the thread waits for, and the managed id of the thread that keeps it waiting.
    fn wait_of(&self, thread: &Thread) -> Option<(Awaited, i32)> {
        let own = thread_static(thread, thread.vm.universe.overlay(), ["Cilica", "ThreadWaitInfo", "current"])?;
        let object = Record::within(own)?.object("Awaited")?;
        let awaited = Record::of(object);
        Some(match awaited.ty.definition()?.name {
            "FatMonitor" => {
                let owner = awaited.int("owner").filter(|&owner| owner != HELD_THIN).or(awaited.int("ThinOwner"))?;
                (Awaited::Monitor(awaited.object("gate")?.class().ty), owner)
            }
            "MutexState" => (Awaited::Mutex, awaited.record("owner")?.int("Id")?),
            "Thread" => (Awaited::End, awaited.int("_managedThreadId")?),
            _ => {
                let mut locks = self.locks.iter().map(|&lock| Record::of(lock));
                (Awaited::Lock, locks.find(|&lock| event_of(lock) == Some(object))?.int("_owningThreadId")?)
            }
        })
        .filter(|&(_, holder)| holder != 0)
    }

    fn thread_with(&self, id: i32) -> Option<&Thread> {
        self.world.threads().flatten().find(|thread| managed_id(thread) == Some(id))
    }

    fn blocker(&self, thread: &Thread) -> Option<&Thread> {
        self.thread_with(self.wait_of(thread)?.1)
    }

    pub fn write_wait(&self, thread: &Thread, out: &mut dyn Write) -> Result {
        let Some((awaited, id)) = self.wait_of(thread) else { return Ok(()) };
        match awaited {
            Awaited::Monitor(ty) => write!(out, "   waits to lock an object of type {ty}, which is held by "),
            Awaited::Lock => write!(out, "   waits for a Lock, which is held by "),
            Awaited::Mutex => write!(out, "   waits for a Mutex, which is held by "),
            Awaited::End => write!(out, "   waits for the end of "),
        }?;
        match self.thread_with(id) {
            Some(holder) => writeln!(out, "{}", name_of(holder)),
            None => writeln!(out, "Thread {id}, which is not running"),
        }
    }

    /// Each cycle is written once, from its thread with the lowest id.
    pub fn write_deadlocks(&self, out: &mut dyn Write) -> Result {
        let count = self.world.threads().count();
        for first in self.world.threads().flatten() {
            let blockers = || core::iter::successors(self.blocker(first), |thread| self.blocker(thread)).take(count);
            let higher = || blockers().take_while(|&thread| managed_id(thread) > managed_id(first));
            if blockers().nth(higher().count()).is_some_and(|thread| core::ptr::eq(thread, first)) {
                write!(out, "Deadlock: {} waits for ", name_of(first))?;
                higher().try_for_each(|thread| write!(out, "{}, which waits for ", name_of(thread)))?;
                writeln!(out, "{}.", name_of(first))?;
            }
        }
        Ok(())
    }
}

fn event_of(lock: Record) -> Option<Object> {
    let safe_handle = lock.record("_waitEvent")?.record("_waitHandle")?;
    // SAFETY: a wait handle's value is a GC handle, and a freed one's slot stays readable until a collection.
    let handle = unsafe { Handle::from_address(safe_handle.get("handle")?.holder.read(8) as usize) };
    // The lowest bit of its state says that it is closed.
    handle.filter(|_| safe_handle.int("_state").is_some_and(|state| state & 1 == 0))?.target()
}
