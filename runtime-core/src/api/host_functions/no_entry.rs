//! What stands in for `entry` where the runtime only interprets.

use super::HostFunction;

#[expect(clippy::extra_unused_type_parameters, reason = "only compiled code has an entry for each closure")]
pub(super) fn host_entry<F: HostFunction<M>, M>() -> Option<usize> {
    None
}
