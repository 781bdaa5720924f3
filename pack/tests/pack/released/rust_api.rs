//! A client that uses every documented item of `runtime-core` and `cilica-pack`, by its public path and with its exact
//! types. The compiler is the test: this stops compiling if an item goes or changes, a trait gains a required method,
//! an exhaustive enum gains a variant, or a type stops implementing a trait.

#![allow(dead_code, clippy::type_complexity, reason = "it is compiled and never run")]

use core::alloc::Layout;
use core::cell::Cell;
use core::fmt::{self, Debug, Display};
use core::hash::Hash;
use core::mem::MaybeUninit;
use core::ops::{Deref, Range};
use core::ptr::NonNull;
use std::path::{Path, PathBuf};

use cilica_pack::{Install, Precompile, Toolchain, Unsupported};
use runtime_core::{
    Argument, Arguments, Assembly, CodeMemory, Compilation, CompileStatistics, Context, Counters, Error, ErrorKind,
    Function, HostFunction, HostParameter, HostPlatform, HostResult, Kept, Object, OptionError, Options, PAGE_SIZE,
    Pages, Plain, Platform, Priority, Returned, Runtime, Stream, Text, ThreadId, Threads, Verdict,
};

/// Each item coerces to the type that follows it.
macro_rules! signatures {
    ($($item:expr => $type:ty;)*) => { $(let _: $type = $item;)* };
}

/// Each type meets the bounds that follow it.
macro_rules! implementations {
    ($($($type:ty),+ => $bounds:tt;)*) => { $($(implementations!(@one $type, $bounds);)+)* };
    (@one $type:ty, [$($bounds:tt)*]) => {{
        fn check<T: $($bounds)*>() {}
        check::<$type>();
    }};
}

fn runtime<'a, 's, M, F: HostFunction<M> + 'a, H: Fn() -> Verdict + Send + Sync + 'a>(runtime: &'s Runtime<'a>) {
    signatures! {
        Runtime::new => fn(&'a dyn Platform, Options, &'a [u8]) -> Result<Runtime<'a>, Error>;
        Runtime::define => fn(&mut Runtime<'a>, &str, &str, F) -> Result<(), Error>;
        Runtime::attach => for<'r> fn(&'r Runtime<'a>) -> Result<Context<'r>, Error>;
        Runtime::interrupt => fn(&Runtime<'a>);
        Runtime::is_paused => fn(&Runtime<'a>) -> bool;
        Runtime::resume => fn(&Runtime<'a>);
        Runtime::terminate => fn(&Runtime<'a>);
        Runtime::on_interrupt => fn(&mut Runtime<'a>, H) -> Result<(), Error>;
        Runtime::set_compile_buffer => fn(&mut Runtime<'a>, &'a mut [MaybeUninit<u8>]);
        Runtime::compile_statistics => fn(&Runtime<'a>) -> CompileStatistics;
        Runtime::run_main => fn(&Runtime<'a>, &[&str]) -> i32;
        Runtime::counters => for<'r> fn(&'r Runtime<'a>) -> &'r Counters;
        Runtime::write_thread_stacks => fn(&Runtime<'a>, &mut dyn fmt::Write) -> fmt::Result;
        runtime.describe_code(0_usize).map(boxed) => Option<Box<dyn Display + 's>>;
        // It is covariant, as are the handles below.
        |runtime| runtime => fn(Runtime<'static>) -> Runtime<'a>;
    }
}

fn boxed<'t>(text: impl Display + 't) -> Box<dyn Display + 't> {
    Box::new(text)
}

fn calls<'r, P: Arguments, R: Returned, D: Display, T: Plain>(object: &Object<'r>) {
    signatures! {
        Context::function::<P, R> => fn(&Context<'r>, &str) -> Result<Function<P, R>, Error>;
        Context::method::<P, R> => fn(&Context<'r>, &Object<'_>, &str) -> Result<Function<P, R>, Error>;
        Context::text => fn(&Context<'r>, D) -> Result<Text<'r>, Error>;
        Context::exception => fn(&Context<'r>, &Error) -> Option<Object<'r>>;
        Context::restore => fn(&Context<'r>, &Kept) -> Result<Object<'r>, Error>;
        Context::release => fn(&Context<'r>, Kept) -> Result<(), Error>;
        Context::load => fn(&Context<'r>, &[u8]) -> Result<Assembly<'r>, Error>;
        Assembly::name => fn(&Assembly<'r>) -> &'r str;
        Assembly::function::<P, R> => fn(&Assembly<'r>, &str) -> Result<Function<P, R>, Error>;
        Function::call => fn(&Function<P, R>, &Context<'r>, P) -> Result<R::Of<'r>, Error>;
        Object::keep => fn(&Object<'r>) -> Result<Kept, Error>;
        Text::utf16 => for<'t> fn(&'t Text<'r>) -> &'t [u16];
        boxed(object.type_name()) => Box<dyn Display + 'r>;
        object.elements::<T>().map(|all| Box::new(all) as _) => Option<Box<dyn ExactSizeIterator<Item = T> + '_>>;
        |all| all => fn(Handles<'static>) -> Handles<'r>;
    }
}

type Handles<'r> = (Context<'r>, Assembly<'r>, Object<'r>, Text<'r>);

fn errors<D: Display>(error: OptionError<'_>) {
    signatures! {
        Error::new => fn(D) -> Error;
        Error::exception => fn(&str, D) -> Error;
        Error::kind => fn(&Error) -> ErrorKind;
        Error::is_out_of_memory => fn(&Error) -> bool;
        Error::exception_type => fn(&Error) -> Option<&str>;
        Error::message => fn(&Error) -> &str;
        Error::trace => fn(&Error) -> &str;
        Error::exit_status => fn(&Error) -> Option<i32>;
        [Verdict::Resume, Verdict::Terminate] => [Verdict; 2];
        [ErrorKind::Exception, ErrorKind::Ended, ErrorKind::OutOfMemory, ErrorKind::BadImage] => [ErrorKind; 4];
        [ErrorKind::NotFound, ErrorKind::WrongSignature, ErrorKind::Unsupported, ErrorKind::Misuse] => [ErrorKind; 4];
    }
    let _: (&str, &str, &'static str) = match error {
        OptionError::NoValue { text } => (text, "", ""),
        OptionError::UnknownKey { key } => (key, "", ""),
        OptionError::BadValue { key, value, expected } => (key, value, expected),
        OptionError::BadCommand(cause) => return drop::<Box<dyn core::error::Error + '_>>(Box::new(cause)),
        _ => return,
    };
}

fn settings_and_statistics<'s>(counters: &Counters, statistics: &'s CompileStatistics) {
    signatures! {
        Options::DESCRIPTIONS => &'static [(&'static str, &'static str, &'static str)];
        Options::set => for<'t> fn(&mut Options, &'t str) -> Result<(), OptionError<'t>>;
        Counters::DESCRIPTIONS => &'static [(&'static str, &'static str)];
        Counters::get => fn(&Counters, &str) -> Option<u64>;
        Box::new(counters.iter()) => Box<dyn Iterator<Item = (&'static str, u64)> + 'static>;
        statistics.iter().next() => Option<Compilation<'s>>;
        Compilation::method => fn(&Compilation<'s>) -> &'s str;
        Compilation::peak_bytes => fn(&Compilation<'s>) -> usize;
        Compilation::succeeded => fn(&Compilation<'s>) -> bool;
    }
}

runtime_core::plain! {
    /// A struct of the host's.
    #[derive(Debug)]
    #[repr(align(8))]
    pub struct Reading {
        /// A field.
        #[allow(unused)]
        pub(crate) sensor: i32,
        samples: [f32; 2],
    }

    struct Pair { first: Reading, second: *const u8 }
}

fn trait_implementations() {
    implementations! {
        Runtime<'_>, Kept, Counters, Object<'_>, Text<'_>, HostPlatform, Toolchain => [Send + Sync];
        Options, CompileStatistics => [Clone + Default + Send + Sync];
        Function<*const u8, *const u8> => [Copy + Debug + Send + Sync];
        Assembly<'_> => [Copy + Debug];
        Compilation<'_> => [Copy + Display + Send + Sync];
        CompileStatistics => [Display];
        Kept => [Debug];
        Object<'_> => [Debug + Eq];
        Text<'static> => [Debug + Display + for<'t> PartialEq<&'t str> + Deref<Target = Object<'static>>];
        Error => [Copy + core::error::Error + Send + Sync + for<'t> From<&'t str> + From<String>];
        OptionError<'_> => [core::error::Error];
        ErrorKind, Verdict, Stream, OptionError<'_>, Install => [Copy + Debug + Eq + Send + Sync];
        ThreadId => [Copy + Debug + Eq + Hash + Send + Sync];
        Priority => [Copy + Debug + Default + Ord + Send + Sync];
        HostPlatform => [Default + Platform];
        cilica_pack::Error => [Clone + core::error::Error + Send + Sync];
        Unsupported => [Clone + Debug + Display + Send + Sync];
        Precompile => [Clone + Debug + Default + Eq + Send + Sync];

        i8, u8, i16, u16, i32, u32, i64, u64, f32, f64, isize, usize, *const u8, *mut Pair, [Pair; 3], Reading => [Plain];
        &str, String, &Object<'_>, &Text<'_>, &Kept, Kept => [Argument];
        Option<&str>, Option<String>, Option<&Object<'_>>, Option<&Text<'_>>, Option<&Kept>, Option<Kept> => [Argument];
        (), Option<Object<'_>>, Option<Text<'_>>, Option<String> => [Returned];
        Object<'_> => [for<'r> Returned<Of<'r> = Object<'r>>];
        Text<'_> => [for<'r> Returned<Of<'r> = Text<'r>>];
        String => [for<'r> Returned<Of<'r> = String>];
        bool => [Argument + for<'r> Returned<Of<'r> = bool>];
        &str => [for<'c> HostParameter<Of<'c> = &'c str>];
        Option<&str> => [HostParameter];
        () => [Arguments + HostResult];
    }
}

fn blanket_implementations<T: Plain, A: Argument + 'static, R: Returned, H: HostResult, E: Into<Error> + 'static>() {
    implementations! {
        T => [Copy + 'static + Argument + for<'r> Returned<Of<'r> = T>];
        &[T], &mut [T], &Cell<T> => [Argument + HostParameter];
        A, (A,), (A, A), (A, A, A), (A, A, A, A), (A, A, A, A, A), (A, A, A, A, A, A) => [Arguments];
        (A, A, A, A, A, A, A), (A, A, A, A, A, A, A, A) => [Arguments];
        R => [HostParameter];
        A, Result<H, E> => [HostResult];
    }
}

fn host_functions(runtime: &mut Runtime<'_>) {
    macro_rules! closures {
        ($(($($type:ty),*))*) => {$(
            _ = runtime.define("", "", |$(_: $type),*| 0_i32);
            _ = runtime.define("", "", |_: &Context<'_>, $(_: $type),*| ());
        )*};
    }
    closures! {
        () (u8) (&str, Object<'_>) (&[u8], &mut [u8], &Cell<u8>) (u8, u8, u8, u8) (u8, u8, u8, u8, u8)
        (u8, u8, u8, u8, u8, u8) (u8, u8, u8, u8, u8, u8, u8) (u8, u8, u8, u8, u8, u8, u8, u8)
    }
}

/// Implements just what was required.
struct Least;

/// Implements what was optional too.
struct Most;

macro_rules! implement {
    ($trait:ident for $type:ident { $($(#[$unsafe:tt])? $name:ident($($parameter:ty),*) $(-> $result:ty)?;)* }) => {
        // SAFETY: no method returns.
        unsafe impl $trait for $type {
            $($($unsafe)? fn $name(&self, $(_: $parameter),*) $(-> $result)? { unreachable!() })*
        }
    };
}

macro_rules! platform {
    ($type:ident { $($optional:tt)* }) => {
        implement!(Pages for $type {
            allocate(Layout) -> Option<NonNull<u8>>;
            #[unsafe] release(NonNull<u8>, Layout);
        });
        implement!(Platform for $type {
            memory_size() -> usize;
            stack_bounds() -> Range<usize>;
            monotonic_ns() -> u64;
            write(Stream, &[u8]);
            fill_random(&mut [u8]);
            $($optional)*
        });
    };
}

platform!(Least {});

platform!(Most {
    utc_ns() -> Option<u64>;
    read(&mut [u8]) -> Option<usize>;
    map_code(&[u8]) -> Option<usize>;
    #[unsafe] unmap_code(usize, usize);
    name_code(Range<usize>, &dyn Display);
    code_memory() -> Option<&dyn CodeMemory>;
    threads() -> Option<&dyn Threads>;
});

implement!(CodeMemory for Least {
    reserve(usize) -> Option<usize>;
    #[unsafe] release(usize, usize);
    #[unsafe] publish(usize, &[u32]);
});

implement!(Threads for Least {
    #[unsafe] spawn(usize, Priority, unsafe fn(usize), usize) -> Option<ThreadId>;
    current() -> ThreadId;
    local() -> usize;
    set_local(usize);
    park(Option<u64>);
    unpark(ThreadId);
    yield_now();
    set_priority(ThreadId, Priority);
    core_count() -> usize;
    current_core() -> usize;
    synchronize_cores();
});

fn platform_values<T: Send, W: FnOnce() -> T + Send>(stream: Stream, priority: Priority, ThreadId(id): ThreadId) {
    const { assert!(PAGE_SIZE == 4096 && Priority::Lowest as u8 == 0 && Priority::Highest as u8 == 4) };
    let (Stream::Output | Stream::Error) = stream;
    let (Priority::Lowest | Priority::BelowNormal | Priority::Normal | Priority::AboveNormal | Priority::Highest) =
        priority;
    signatures! {
        id => u64;
        ThreadId => fn(u64) -> ThreadId;
        HostPlatform::on_stack => fn(usize, W) -> std::io::Result<T>;
    }
}

fn packer<P: AsRef<Path>>(Precompile { only, jmp_calls, roots, .. }: Precompile) {
    type Packed<T> = Result<T, cilica_pack::Error>;
    signatures! {
        (only, jmp_calls, roots) => (bool, bool, Vec<String>);
        [Install::Allowed, Install::Never] => [Install; 2];
        cilica_pack::cache_dir => fn() -> PathBuf;
        cilica_pack::is_image => fn(P) -> bool;
        cilica_pack::Error::is_refused_input => fn(&cilica_pack::Error) -> bool;
        Unsupported::api => fn(&Unsupported) -> &str;
        Toolchain::new => fn(Install) -> Toolchain;
        Toolchain::pack => fn(&Toolchain, P) -> Packed<PathBuf>;
        Toolchain::pack_library => fn(&Toolchain, P) -> Packed<PathBuf>;
        Toolchain::pack_all => fn(&Toolchain, &[PathBuf]) -> Vec<Packed<PathBuf>>;
        Toolchain::repack => fn(&Toolchain, P) -> Packed<PathBuf>;
        Toolchain::precompile => fn(&Toolchain, P, &Precompile) -> Packed<PathBuf>;
        Toolchain::precompiled_with => fn(&Toolchain, P) -> Packed<Option<Precompile>>;
        Toolchain::check => fn(&Toolchain, P) -> Packed<Vec<Unsupported>>;
        Toolchain::stock_command => fn(&Toolchain, P) -> Packed<std::process::Command>;
        Toolchain::check_overlay => fn(&Toolchain) -> Packed<()>;
        Toolchain::devices_assembly => fn(&Toolchain) -> Packed<PathBuf>;
    }
}

#[test]
fn every_cargo_feature_is_still_there() {
    let released = [
        ("../runtime-core", &["aot", "defmt", "interpreter", "jit", "machine-code", "std", "threads"][..]),
        (".", &["aot", "cli"]),
    ];
    for (package, features) in released {
        let manifest = Path::new(env!("CARGO_MANIFEST_DIR")).join(package).join("Cargo.toml");
        let manifest = std::fs::read_to_string(manifest).unwrap();
        for feature in features {
            assert!(manifest.contains(&format!("\n{feature} = [")), "{package} has lost the feature `{feature}`");
        }
    }
}
