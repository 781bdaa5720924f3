//! Pausing, resuming and ending a guest.

use super::rig::{Rig, call, try_call};
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize};
use runtime_core::{Context, ErrorKind, Verdict};

/// The guest's count, the order to stop, and how many handlers ran.
#[derive(Default)]
struct Shared([AtomicI64; 3]);

impl Shared {
    fn pointer(&self) -> *mut i64 {
        self.0.as_ptr().cast_mut().cast()
    }

    fn turns(&self) -> i64 {
        self.0[0].load(SeqCst)
    }

    /// Waits for enough turns that the loop has been compiled, if it ever is.
    fn see_it_run(&self, rig: &Rig) {
        let start = self.turns();
        rig.wait_until(|| self.turns() > start + 20_000);
    }
}

pub fn pause_and_resume(rig: &Rig) {
    let (meter, shared) = (rig.meter(), Shared::default());
    let runtime = rig.start(&meter, &[]);
    let control = || {
        for _ in 0..3 {
            shared.see_it_run(rig);
            assert!(!runtime.is_paused());
            runtime.interrupt();
            rig.wait_until(|| runtime.is_paused());
            let turns = shared.turns();
            // No event says that nothing happens. However short this turns out, the check cannot fail wrongly.
            rig.sleep(20);
            assert_eq!(shared.turns(), turns);
            runtime.resume();
        }
        shared.see_it_run(rig);
        shared.0[1].store(1, SeqCst);
    };
    let turns = rig.beside(control, || call::<i64>(&runtime.attach().unwrap(), "Loops::Spin", shared.pointer()));
    assert_eq!(turns, shared.turns());
}

/// The runtime has no threads, as under a host whose timer interrupts its only one.
pub fn interrupt_handler(rig: &Rig) {
    let (mut meter, verdicts, shared) = (rig.meter(), AtomicUsize::new(0), Shared::default());
    meter.has_threads = false;
    let mut runtime = rig.start(&meter, &[]);
    runtime
        .on_interrupt(|| if verdicts.fetch_add(1, SeqCst) < 5 { Verdict::Resume } else { Verdict::Terminate })
        .unwrap();
    let context = runtime.attach().unwrap();
    let timer = || {
        for turn in 1..=6 {
            shared.see_it_run(rig);
            runtime.interrupt();
            rig.wait_until(|| verdicts.load(SeqCst) == turn);
        }
    };
    let error = rig.beside(timer, || try_call::<i64>(&context, "Loops::Spin", shared.pointer()).unwrap_err());
    assert_eq!((error.exit_status(), verdicts.load(SeqCst)), (Some(137), 6));
}

pub fn termination(rig: &Rig) {
    for pauses_first in [false, true] {
        let (meter, shared) = (rig.meter(), Shared::default());
        let runtime = rig.start(&meter, &[]);
        let context = runtime.attach().unwrap();
        assert_eq!(call::<i32>(&context, "Loops::StartThreads", 2), 2);
        let control = || {
            shared.see_it_run(rig);
            if pauses_first {
                runtime.interrupt();
                rig.wait_until(|| runtime.is_paused());
            }
            runtime.terminate();
        };
        let error = rig.beside(control, || try_call::<()>(&context, "Loops::Resist", shared.pointer()).unwrap_err());
        assert_eq!((error.kind(), shared.0[2].load(SeqCst)), (ErrorKind::Ended, 0));
        assert_eq!(try_call::<i32>(&context, "Values::Add", (1, 2)).unwrap_err().exit_status(), Some(137));
        assert_eq!(runtime.attach().err().unwrap().exit_status(), Some(137));
    }

    // Nor can a host function bring the guest back by dropping the error.
    let (meter, is_inside) = (rig.meter(), AtomicBool::new(false));
    let mut runtime = rig.start(&meter, &[]);
    runtime
        .define("host", "check", |context: &Context, value: i32| {
            is_inside.store(true, SeqCst);
            try_call::<()>(context, "Loops::Sleep", ()).map_or(value, |()| 0)
        })
        .unwrap();
    let context = runtime.attach().unwrap();
    let control = || {
        rig.wait_until(|| is_inside.load(SeqCst));
        runtime.terminate();
    };
    let result = rig.beside(control, || try_call::<runtime_core::Text>(&context, "Imports::Catch", 1));
    assert_eq!(result.unwrap_err().kind(), ErrorKind::Ended);
}
