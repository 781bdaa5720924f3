//! The stub by which a delegate of any type calls a `Func<object[], object>`. Interpreted expression trees need it.

use super::{Importer, Value};
use crate::stop::Lowered;
use cilica_interface::hooks::LoweredHook;
use cilica_types::Form;

impl Importer<'_> {
    /// Variables that are passed by reference take their new values from the array afterwards.
    pub fn invoke_with_boxed_arguments(&mut self) -> Lowered {
        let (handler, parameters) = (0, &self.signature.parameters[1..]);
        let numbered = || (0..).zip(parameters).map(|(slot, parameter)| (slot, parameter.ty));
        // Each hook takes the array first and gives it back, so it stays on the stack.
        let pass = |this: &mut Self, hook, slot: i32, ty| {
            this.load_variable(slot as usize + 1)?;
            this.call_hook(hook, &[ty], &[Value::int(slot)])
        };
        self.call_hook(LoweredHook::NewArguments, &[], &[Value::int(parameters.len() as i32)])?;
        for (slot, ty) in numbered() {
            match ty.form {
                Form::ByRef(variable) => pass(self, LoweredHook::PackVariable, slot, variable)?,
                _ => pass(self, LoweredHook::PackValue, slot, ty)?,
            }
        }
        self.load_variable(handler)?;
        self.call_hook(LoweredHook::CallWithArguments, &[], &[])?;
        for (slot, ty) in numbered() {
            if let Form::ByRef(variable) = ty.form {
                pass(self, LoweredHook::UnpackVariable, slot, variable)?;
            }
        }
        match self.signature.result {
            Some(result) => self.call_hook(LoweredHook::UnpackResult, &[result.ty], &[]),
            None => self.discard(1),
        }
    }
}
