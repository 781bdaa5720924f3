//! Loads `Samples.cs` and the class library on the build machine, and answers the compiler's questions about them.

use cilica_base::{Arena, ArenaKind, Budget, HostPages, Permanent};
use cilica_jit::ir::{Graph, GuardKind};
use cilica_jit::{Effort, Error, Request, Runtime, Speculation};
use cilica_lower::{Code, Label};
use cilica_metadata::image::Image;
use cilica_pack::{Install, Toolchain};
use cilica_types::{Dispatch, Method, Scalar, Ty, Universe};
use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

static IMAGE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/graphs/Samples.cs");
    std::fs::read(Toolchain::new(Install::Allowed).pack(&source).unwrap()).unwrap()
});

pub fn universe() -> &'static Universe {
    Universe::new(Permanent::leaked(), Image::parse(&IMAGE).unwrap(), 0).unwrap()
}

pub fn sample(name: &str) -> &'static Code {
    let universe = universe();
    let samples = universe.module(universe.image.main()).unwrap().find_definition("", "Samples").unwrap();
    cilica_lower::lower(samples.ty().unwrap().find_method(name, None).unwrap()).unwrap()
}

thread_local! {
    static LOWERED: RefCell<HashMap<Method, Option<&'static Code>>> = RefCell::default();
}

/// A runtime in which no method is overridden and, if it is `warm`, everything has run and is initialized.
pub struct Host {
    pub warm: bool,
}

impl Runtime for Host {
    fn code(&self, method: Method) -> Option<&'static Code> {
        let lower = || (!cilica_lower::is_native(method)).then(|| cilica_lower::lower(method).ok())?;
        LOWERED.with_borrow_mut(|lowered| *lowered.entry(method).or_insert_with(lower))
    }

    fn interpreted_code(&self, method: Method) -> Option<&'static Code> {
        self.warm.then(|| self.code(method))?
    }

    fn is_initialized(&self, _: Ty) -> bool {
        self.warm
    }

    fn read_static(&self, _: Ty, _: u32, _: Scalar) -> Option<u64> {
        None
    }

    fn describe_object(&self, _: usize) -> (Ty, Option<u32>) {
        unreachable!("no static field was read")
    }

    fn sole_target(&self, dispatch: Dispatch) -> Option<Method> {
        Some(dispatch.method).filter(|method| self.warm && !method.is_abstract() && !method.owner.is_value_type())
    }

    fn has_guard_failed(&self, _: &'static Code, _: Label, _: GuardKind) -> bool {
        false
    }

    fn verifies(&self) -> bool {
        true
    }
}

pub fn request(code: &'static Code) -> Request {
    Request { code, osr_entry: None, effort: Effort::Full, speculation: Speculation::On }
}

/// Optimizes with no limit, and hands over the graph, its arena and the budget.
pub fn with_graph<T>(
    request: &Request,
    host: &Host,
    then: impl FnOnce(&Graph<'_>, &Arena<'_>, &Budget<'_>) -> T,
) -> Result<T, Error> {
    let pages = HostPages::new();
    let budget = Budget::new(&pages, None);
    let arena = budget.arena(ArenaKind::Ir);
    Ok(then(&cilica_jit::optimize(request, host, &arena)?, &arena, &budget))
}
