//! What running managed code means in any tier: calls, exceptions, type tests and static constructors.

pub(crate) mod casts;
pub(crate) mod exceptions;
pub(crate) mod hooks;
pub(crate) mod initialization;
pub(crate) mod methods;
pub(crate) mod overflow;
pub(crate) mod trace;
