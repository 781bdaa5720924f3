//! The thread that compiles while the program's own go on interpreting.

use super::compiler::compile_claimed;
use crate::exec::MethodState;
use crate::state::Thread;
use crate::support::{Abrupt, Outcome};
use crate::{stack, threads};
use cilica_base::{Mode, Priority, ThreadId};
use cilica_lower::Label;
use spin::Mutex;

const CAPACITY: usize = 64;
/// The compiler itself runs in the stack's reserve, and this thread has no managed frames.
const STACK: usize = 64 << 10;

type Job = (&'static MethodState, Option<Label>);

#[derive(Clone, Copy, Default)]
enum Worker {
    #[default]
    Unstarted,
    Starting,
    Running(ThreadId),
    /// It could not be started, so each thread compiles for itself.
    Absent,
}

struct Queue {
    jobs: [Option<Job>; CAPACITY],
    first: usize,
    len: usize,
    worker: Worker,
}

pub(crate) struct Background(Mutex<Queue>);

impl Default for Background {
    fn default() -> Self {
        Self(Mutex::new(Queue { jobs: [None; CAPACITY], first: 0, len: 0, worker: Worker::default() }))
    }
}

impl Background {
    /// Whether the job was taken. If the queue is full the asker compiles, which lets the worker catch up.
    pub fn offer(&self, thread: &Thread, job: Job) -> bool {
        let (vm, options) = (thread.vm, &thread.vm.options);
        let has_spare_core = vm.platform.threads().is_some_and(|threads| threads.core_count() > 1);
        // A compilation would make an urgent thread late.
        let is_wanted = has_spare_core || thread.slot.is_urgent();
        // Stress follows a compilation on the thread that made it.
        if !options.jit_background || !is_wanted || options.mode == Mode::Jit || options.deopt_stress {
            return false;
        }
        let mut queue = self.0.lock();
        if let Worker::Unstarted = queue.worker {
            queue.worker = Worker::Starting;
            drop(queue);
            let worker =
                threads::spawn(vm, Some(STACK), Priority::default(), serve, 0).map_or(Worker::Absent, Worker::Running);
            queue = self.0.lock();
            queue.worker = worker;
        }
        let (Worker::Running(worker), ..CAPACITY) = (queue.worker, queue.len) else { return false };
        let last = (queue.first + queue.len) % CAPACITY;
        queue.jobs[last] = Some(job);
        queue.len += 1;
        drop(queue);
        vm.threads.unpark(worker);
        true
    }

    fn take(&self) -> Option<Job> {
        let queue = &mut *self.0.lock();
        let job = queue.jobs[queue.first].take()?;
        (queue.first, queue.len) = ((queue.first + 1) % CAPACITY, queue.len - 1);
        Some(job)
    }
}

fn serve(thread: &Thread, _: usize) -> Outcome<()> {
    // SAFETY: the compiler runs no managed code, and touches no object that can die.
    unsafe { stack::holding_only(thread, 0, || compile_jobs(thread)) }
}

fn compile_jobs(thread: &Thread) -> Outcome<()> {
    let (vm, mut job) = (thread.vm, None);
    while !threads::has_ended(vm) {
        threads::park_until(thread, None, || {
            job = job.or_else(|| vm.jit.background.take());
            job.is_some()
        })?;
        if let Some((state, osr_entry)) = job.take() {
            compile_claimed(thread, state, osr_entry).map_err(|_| Abrupt::Exit)?;
            vm.counters.jit_background_methods.increment();
        }
    }
    Ok(())
}
