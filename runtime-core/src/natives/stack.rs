//! The calling thread's stack, and the end of the program.

use crate::exceptions::{Abrupt, Outcome};
use crate::stack::{FrameName, stack_pointer};
use crate::thread::Thread;
use cilica_heap::Object;
use cilica_types::Method;

natives! {
    "CurrentTrace" => current_trace(),
    "DescribeFrame" => describe_frame(method, il_offset),
    "Exit" => exit(status),
    "StackRoom" => stack_room(),
}

fn current_trace(thread: &Thread) -> Outcome<Object> {
    thread.current_trace()
}

fn describe_frame(thread: &Thread, method: Method, il_offset: i32) -> Outcome<Object> {
    let name = FrameName { method, il_offset: il_offset.try_into().ok(), parameter_names: true };
    thread.format_string(format_args!("{name}"))
}

fn exit(thread: &Thread, status: i32) -> Outcome<()> {
    thread.exit(status);
    Err(Abrupt::Exit)
}

fn stack_room(thread: &Thread) -> Outcome<usize> {
    Ok(stack_pointer().saturating_sub(thread.stack.start))
}
