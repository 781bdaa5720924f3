//! A guest's arguments, as a host function takes them.

use super::borrows::{Access, Borrow, Borrows};
use super::declared::Parameters;
use crate::api::arguments::{is_span, points_at};
use crate::api::plain::is_plain;
use crate::api::results::Word;
use crate::api::{Declaration, Plain, Returned};
use crate::exec;
use crate::objects::{ObjectExt, Utf16};
use crate::state::Thread;
use crate::support::{Abrupt, Bank, FromBits, Invocation, Outcome};
use cilica_base::Arena;
use cilica_heap::Object;
use cilica_types::{Fault, Form, Known, Scalar, Signature, Storage, Ty, Typed};
use core::cell::Cell;
use core::ffi::CStr;
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ops::Deref;

/// Each of a closure's eight parameters stands for at most two of the guest's.
const MAX_DECLARED: usize = 16;

/// One call of a host function, by the general path.
pub(crate) struct Call<'c> {
    pub(super) thread: &'c Thread,
    pub(super) signature: &'static Signature,
    /// Where a struct result goes.
    pub(super) result: *mut u8,
    words: [u64; MAX_DECLARED],
    /// The references of the spans among the arguments. A `jmp` leaves them nowhere else that the collector looks.
    spans: [[u64; 2]; MAX_DECLARED],
    taken: Cell<usize>,
    borrows: Borrows,
    /// For text in UTF-8.
    scratch: Arena<'static>,
}

impl<'c> Call<'c> {
    /// Lends `work` the call, which is too large to move about.
    #[inline(always)]
    pub(super) fn with<T>(
        thread: &'c Thread,
        invocation: &Invocation<'_>,
        work: impl FnOnce(&Self) -> Outcome<T>,
    ) -> Outcome<T> {
        let (signature, arguments, result) =
            (invocation.method().signature()?, invocation.arguments(), invocation.result());
        let mut call = Self {
            thread,
            signature,
            result,
            words: [0; _],
            spans: [[0; 2]; _],
            taken: Cell::new(0),
            borrows: Borrows::default(),
            scratch: thread.vm.memory.scratch(),
        };
        let Self { words, spans, scratch, .. } = &mut call;
        for (index, parameter) in signature.parameters.iter().enumerate().take(MAX_DECLARED) {
            // SAFETY: each argument fits its parameter. A struct is copied, as a static constructor may reuse
            // a tail call's buffer.
            unsafe {
                words[index] = arguments.get(index);
                if let Storage::Struct(layout) = parameter.storage {
                    let bytes =
                        core::slice::from_raw_parts(words[index] as *const MaybeUninit<u8>, layout.size as usize);
                    match layout.has_interior_pointers && bytes.len() == size_of::<[u64; 2]>() {
                        true => spans[index] = bytes.as_ptr().cast::<[u64; 2]>().read(),
                        false => words[index] = scratch.copy(bytes)?.as_ptr() as u64,
                    }
                }
            }
        }
        let outcome = work(&call);
        // The call holds the arguments, and so keeps alive what the closure borrowed.
        core::hint::black_box(&call);
        outcome
    }

    #[inline]
    fn take(&self) -> (Ty, u64) {
        let index = self.taken.replace(self.taken.get() + 1);
        (self.signature.parameters[index].ty, self.words[index])
    }

    fn refuse(&self, what: &str) -> Abrupt {
        let position = self.taken.get();
        exec::fault_with(
            self.thread,
            Fault::Argument,
            format_args!("Argument {position} of a host function is {what}."),
        )
    }

    /// Comes before any reference is made to the `size` bytes that the guest's argument at `position` gives.
    fn borrow(&self, position: usize, start: usize, size: usize, access: Access) -> Outcome<()> {
        let end = start.checked_add(size).filter(|_| isize::try_from(size).is_ok());
        let end = end.ok_or_else(|| self.refuse("a buffer that is larger than memory"))?;
        self.borrows.add(Borrow { start, end, access, position: position as u8 }).map_err(|earlier| {
            let earlier = earlier.position;
            let message = format_args!(
                "Arguments {earlier} and {position} of a host function overlap, and it may write to one of them."
            );
            exec::fault_with(self.thread, Fault::Argument, message)
        })
    }

    /// Through its handle, the host can read a string or an array.
    fn borrow_elements(&self, object: Object) -> Outcome<()> {
        let access = match object.class().ty {
            ty if ty.is(Known::String) => Access::Shared,
            ty if matches!(ty.form, Form::Vector(_)) => Access::Copied,
            _ => return Ok(()),
        };
        self.borrow(self.taken.get(), object.address(), object.size(), access)
    }

    /// The next argument as [`Returned::read`] takes it, also if it is passed as `in`.
    fn take_value(&self) -> Outcome<u64> {
        let (ty, word) = self.take();
        if ty.is_reference_type() {
            // SAFETY: it is an object, or null.
            unsafe { Option::<Object>::from_bits(word) }.map(|object| self.borrow_elements(object)).transpose()?;
        }
        let Form::ByRef(target) = ty.form else { return Ok(word) };
        match target.storage()? {
            _ if word == 0 => Err(self.refuse("null")),
            Storage::Struct(_) => Ok(word),
            scalar => {
                let mut bytes = [0; size_of::<u64>()];
                // SAFETY: the guest vouches for its reference, and a scalar fits a word.
                unsafe { bytes.as_mut_ptr().copy_from(word as *const u8, scalar.size() as usize) };
                Ok(u64::from_le_bytes(bytes))
            }
        }
    }
}

/// A call, with the proof that `T` fits it: a closure its whole signature, a parameter its next arguments, and a result
/// its own.
pub(crate) struct Fitting<'c, T: ?Sized>(&'c Call<'c>, PhantomData<*const T>);

impl<'c, T: ?Sized> Fitting<'c, T> {
    /// # Safety
    /// `T` fits so, as its `fits` or `width` has found, and the thread is running.
    #[inline(always)]
    pub(super) unsafe fn new(call: &'c Call<'c>) -> Self {
        Self(call, PhantomData)
    }

    #[inline(always)]
    pub(super) fn call(&self) -> &'c Call<'c> {
        self.0
    }
}

impl<'c, T: Returned> Fitting<'c, T> {
    fn take_value(self) -> Outcome<Word<'c, T>> {
        // SAFETY: the next argument has a type that fits `T`, or is an `in` of one that holds no references.
        self.0.take_value().map(|bits| unsafe { Word::new(bits) })
    }
}

impl<T, S: Deref<Target = [T]>> Fitting<'_, S> {
    fn take_slice(self, access: Access) -> Outcome<*mut [T]> {
        let call = self.0;
        let [span_start, span_length] = call.spans[call.taken.get()];
        let (ty, word) = call.take();
        let position = call.taken.get();
        let (start, length) = match ty.form {
            // SAFETY: it is an array of `T`, or null.
            Form::Vector(_) => match unsafe { Option::<Object>::from_bits(word) } {
                Some(array) => (array.field(array.class().elements_offset() as usize), array.length().into()),
                None => (core::ptr::null_mut(), 0),
            },
            Form::Pointer(_) | Form::ByRef(_) => match (call.take(), word as *mut T) {
                ((ty, length), start) if ty.storage()?.size() == 4 => (start, (length as i32).into()),
                ((_, length), start) => (start, length as i64),
            },
            _ => (span_start as *mut T, (span_length as i32).into()),
        };
        match usize::try_from(length) {
            Ok(0) => Ok(core::ptr::slice_from_raw_parts_mut(core::ptr::dangling_mut(), 0)),
            Ok(length) if !start.is_null() && start.is_aligned() => {
                call.borrow(position, start as usize, length.saturating_mul(size_of::<T>()), access)?;
                Ok(core::ptr::slice_from_raw_parts_mut(start, length))
            }
            _ => Err(call.refuse("a buffer that is null, misaligned or of negative length")),
        }
    }
}

/// A value that a [`HostFunction`](crate::HostFunction) takes: any that is [`Returned`], and these.
///
/// | Rust | C# |
/// |---|---|
/// | `&str`, `Option<&str>` | `string`, or a `byte*` or `char*` that ends in a zero, as `[LibraryImport]` passes one |
/// | `&[T]` | `T[]`, `ReadOnlySpan<T>`, `Span<T>`, or two parameters: a `T*` or `ref T`, and an integer length |
/// | `&mut [T]` | The same, but for `ReadOnlySpan<T>`, `in T` and `ref readonly T` |
/// | `&Cell<T>` | `ref T`, `out T` or `T*` |
/// | [`Plain`], `bool` | Also `in T` or `ref readonly T`, as a copy |
/// | `bool` | Also the integer that `[LibraryImport]` turns one into |
///
/// Slices are the guest's own memory, with no copy. If a `&mut [T]` overlaps another argument, or a `&Cell` a slice or a
/// text, the call throws `ArgumentException`. The guest must not use that memory elsewhere during the call.
pub trait HostParameter {
    /// The type itself, borrowing for the call.
    type Of<'c>;

    /// Where it is, if it is a number.
    #[doc(hidden)]
    const BANK: Bank = Bank::Unknown;

    /// How many of these it stands for, if it fits them.
    #[doc(hidden)]
    fn width(parameters: Parameters) -> Option<usize>;

    #[doc(hidden)]
    fn take<'c>(next: Fitting<'c, Self>) -> Outcome<Self::Of<'c>>;

    #[doc(hidden)]
    fn from_register<'c>(_: &Thread, _: Word<'c, Self>) -> Self::Of<'c> {
        unreachable!("only numbers are taken from registers")
    }
}

impl<T: Returned> HostParameter for T {
    type Of<'c> = T::Of<'c>;
    const BANK: Bank = if T::IS_NUMBER { <T as Returned>::BANK } else { Bank::Unknown };

    fn width(parameters: Parameters) -> Option<usize> {
        let copied = parameters.read_only_target().filter(|target| !target.is_reference_type());
        T::fits(Some(copied.or(parameters.first())?), Declaration::Import).then_some(1)
    }

    fn take<'c>(next: Fitting<'c, Self>) -> Outcome<Self::Of<'c>> {
        T::read(next.0.thread, next.take_value()?)
    }

    #[inline(always)]
    fn from_register<'c>(thread: &Thread, word: Word<'c, Self>) -> Self::Of<'c> {
        T::read(thread, word).ok().expect("reading a number cannot fail")
    }
}

impl HostParameter for Option<&str> {
    type Of<'c> = Option<&'c str>;

    fn width(parameters: Parameters) -> Option<usize> {
        let ty = parameters.first()?;
        let is_pointer = matches!(ty.form, Form::Pointer(_)) && (points_at::<u8>(ty) || points_at::<u16>(ty));
        (ty.is(Known::String) || is_pointer).then_some(1)
    }

    fn take<'c>(next: Fitting<'c, Self>) -> Outcome<Self::Of<'c>> {
        let call = next.0;
        let (ty, word) = call.take();
        // SAFETY: the next arguments are a string in one of these forms, and the guest vouches for its pointers.
        let units = unsafe {
            match ty.form {
                _ if word == 0 => return Ok(None),
                Form::Pointer(_) if points_at::<u8>(ty) => {
                    let text = CStr::from_ptr(word as *const _);
                    call.borrow(call.taken.get(), word as usize, text.count_bytes(), Access::Shared)?;
                    return text.to_str().map(Some).map_err(|_| call.refuse("not UTF-8"));
                }
                Form::Pointer(_) => {
                    let start = word as *const u16;
                    core::slice::from_raw_parts(start, (0..).take_while(|&index| *start.add(index) != 0).count())
                }
                _ => Object::from_bits(word).elements(),
            }
        };
        Ok(Some(call.scratch.format(format_args!("{}", Utf16(units)))?))
    }
}

impl HostParameter for &str {
    type Of<'c> = &'c str;

    fn width(parameters: Parameters) -> Option<usize> {
        <Option<&str>>::width(parameters)
    }

    fn take<'c>(next: Fitting<'c, Self>) -> Outcome<Self::Of<'c>> {
        // `&str` fits the same parameters as its option.
        <Option<&str> as HostParameter>::take(Fitting(next.0, PhantomData))?.ok_or_else(|| next.0.refuse("null"))
    }
}

fn slice_width<T: Plain>(parameters: Parameters, may_be_read_only: bool) -> Option<usize> {
    let is_length = |length: &Typed| {
        matches!(length.storage, Storage::Scalar(Scalar::I32 | Scalar::U32 | Scalar::I64 | Scalar::U64))
            && length.ty.is_primitive()
    };
    let ty = parameters.first()?;
    match ty.form {
        Form::Vector(element) => is_plain::<T>(element).then_some(1),
        Form::ByRef(_) if !may_be_read_only && parameters.read_only_target().is_some() => None,
        Form::Pointer(_) | Form::ByRef(_) => (points_at::<T>(ty) && is_length(parameters.types.get(1)?)).then_some(2),
        _ => (is_span::<T>(ty, Known::Span) || may_be_read_only && is_span::<T>(ty, Known::ReadOnlySpan)).then_some(1),
    }
}

impl<T: Plain> HostParameter for &[T] {
    type Of<'c> = &'c [T];

    fn width(parameters: Parameters) -> Option<usize> {
        slice_width::<T>(parameters, true)
    }

    fn take<'c>(next: Fitting<'c, Self>) -> Outcome<Self::Of<'c>> {
        // SAFETY: the next arguments are a slice of `T`, which the call keeps alive and nothing borrows uniquely.
        unsafe { Ok(&*next.take_slice(Access::Shared)?) }
    }
}

impl<T: Plain> HostParameter for &mut [T] {
    type Of<'c> = &'c mut [T];

    fn width(parameters: Parameters) -> Option<usize> {
        slice_width::<T>(parameters, false)
    }

    fn take<'c>(next: Fitting<'c, Self>) -> Outcome<Self::Of<'c>> {
        // SAFETY: the next arguments are a slice of `T`, which the call keeps alive and nothing else borrows.
        unsafe { Ok(&mut *next.take_slice(Access::Unique)?) }
    }
}

impl<T: Plain> HostParameter for &Cell<T> {
    type Of<'c> = &'c Cell<T>;

    fn width(parameters: Parameters) -> Option<usize> {
        (points_at::<T>(parameters.first()?) && parameters.read_only_target().is_none()).then_some(1)
    }

    fn take<'c>(next: Fitting<'c, Self>) -> Outcome<Self::Of<'c>> {
        let call = next.0;
        let place = call.take().1 as *const Cell<T>;
        if place.is_null() || !place.is_aligned() {
            return Err(call.refuse("null or misaligned"));
        }
        call.borrow(call.taken.get(), place as usize, size_of::<T>(), Access::Cell)?;
        // SAFETY: the argument points at a `T`, which the call keeps alive.
        Ok(unsafe { &*place })
    }
}
