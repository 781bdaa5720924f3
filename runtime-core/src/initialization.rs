//! Static constructors.

use crate::arguments::ToBits;
use crate::exceptions::{Abrupt, Outcome};
use crate::hooks::Hook;
use crate::thread::Thread;
use cilica_heap::{Handle, HandleKind};
use cilica_types::{Fault, Ty, TypeState};
use core::sync::atomic::Ordering::{AcqRel, Acquire, Release};

/// What [`TypeState::initialization`] says.
enum Progress {
    NotStarted,
    Finished,
    /// The word is the address of the thread that runs the constructor.
    Running,
    /// The word is the tagged handle of the TypeInitializationException.
    Failed(Option<Handle>),
}

const FAILED_TAG: usize = 2;

impl Progress {
    fn of(word: usize) -> Self {
        match word {
            0 => Self::NotStarted,
            TypeState::INITIALIZED => Self::Finished,
            // SAFETY: the handle is never freed.
            _ if word & FAILED_TAG != 0 => Self::Failed(unsafe { Handle::from_address(word ^ FAILED_TAG) }),
            _ => Self::Running,
        }
    }
}

impl Thread {
    /// Runs the type's static constructor, unless that has run or this thread is running it.
    #[inline]
    pub(crate) fn initialize(&self, ty: Ty) -> Outcome<()> {
        if ty.state.initialization.load(Acquire) == TypeState::INITIALIZED {
            Ok(())
        } else {
            self.initialize_slowly(ty)
        }
    }

    #[inline(never)]
    fn initialize_slowly(&self, ty: Ty) -> Outcome<()> {
        let word = &ty.state.initialization;
        let (Ok(previous) | Err(previous)) =
            word.compare_exchange(0, core::ptr::from_ref(self) as usize, AcqRel, Acquire);
        let state = match Progress::of(previous) {
            Progress::NotStarted => {
                let outcome = self.run_initializer(ty);
                // If not even the failure could be recorded, the next use tries again.
                word.store(outcome.unwrap_or(0), Release);
                Progress::of(outcome?)
            }
            state => state,
        };
        match state {
            Progress::Failed(handle) => {
                Err(handle.and_then(Handle::target).map_or(Fault::TypeLoad.into(), Abrupt::Throw))
            }
            Progress::NotStarted | Progress::Finished | Progress::Running => Ok(()),
        }
    }

    /// Returns the type's new state.
    fn run_initializer(&self, ty: Ty) -> Outcome<usize> {
        let Some(initializer) = ty.initializer()? else { return Ok(TypeState::INITIALIZED) };
        let signature = initializer.signature()?;
        if !signature.parameters.is_empty() || signature.result.is_some() {
            return Err(Fault::InvalidProgram.into());
        }
        // SAFETY: it takes and returns nothing.
        let inner = match unsafe { self.invoke(initializer, &[], core::ptr::null_mut()) } {
            Ok(_) => return Ok(TypeState::INITIALIZED),
            Err(Abrupt::Throw(exception) | Abrupt::Rethrow(exception)) => exception,
            Err(other) => return Err(other),
        };
        // .NET names a nested type by itself here.
        let name = match ty.definition() {
            Some(nested) if nested.enclosing.is_some() => self.new_string(nested.name),
            Some(definition) => self.format_string(format_args!("{definition}")),
            None => self.format_string(format_args!("{ty}")),
        }?;
        let exception = self.object_from_hook(Hook::WrapTypeInitializer, &[name.to_bits(), inner.to_bits()])?;
        Ok(self.vm.heap.new_handle(HandleKind::Strong, Some(exception))?.address() | FAILED_TAG)
    }
}
