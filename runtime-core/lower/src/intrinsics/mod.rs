//! The library methods that lowering expands in place.
//!
//! Some have no usable IL, some must fold so that dead code stays unloaded, and the rest are one instruction.

mod acceleration;
mod atomics;
mod numbers;
mod pointers;
mod reflection;
mod runtime;
mod vectors;

use crate::import::{Importer, Value};
use crate::stop::Lowered;
use crate::{AtomicOp, BinaryOp, Condition, Fence, UnaryOp};
use cilica_types::{Accessor, Definition, DynamicCode, Fault, Method, Role, Ty};

/// Replaces the arguments on the stack with the result and returns true, or does nothing and returns false.
type Expansion = fn(&mut Importer<'_>, Method) -> Lowered<bool>;

/// Declares the expansions by class and method. Each sees every overload, and declines those that it does not know.
macro_rules! intrinsics {
    ($($namespace:literal $($class:literal)|+ { $($($name:literal)|+ => $expansion:expr,)* })*) => {
        fn find(class: &Definition, name: &str) -> Option<Expansion> {
            match class.name {
                $($($class)|+ if class.namespace == $namespace => match name {
                    $($($name)|+ => Some($expansion),)*
                    _ => None,
                },)*
                _ => None,
            }
        }
    };
}

intrinsics! {
    "Cilica" "Intrinsics" {
        "ClassOf" => runtime::class_of,
        "TypeOf" => reflection::type_of,
        "NewString" => runtime::new_string,
        "New" => runtime::construct,
        "TargetType" => runtime::target_type,
        "Rethrow" => runtime::rethrow,
    }
    "System" "Object" {
        "GetType" => reflection::type_of,
    }
    "System" "String" {
        "get_Length" => runtime::string_length,
        "get_Chars" => runtime::string_character,
        "FastAllocateString" => runtime::new_string,
    }
    "System" "Span`1" | "ReadOnlySpan`1" {
        "get_Item" => runtime::span_element,
    }
    "System" "Type" {
        "GetTypeFromHandle" => reflection::from_handle,
        "get_TypeHandle" => reflection::to_handle,
        "op_Equality" => |it, _| reflection::compare(it, Condition::Equal),
        "op_Inequality" => |it, _| reflection::compare(it, Condition::NotEqual),
        "get_IsValueType" => |it, _| reflection::test(it, |ty| Ok(ty.is_value_type())),
        "get_IsEnum" => |it, _| reflection::test(it, |ty| Ok(ty.is_enum())),
        "get_IsPrimitive" => |it, _| reflection::test(it, |ty| Ok(ty.is_primitive())),
        "get_IsGenericType" => |it, _| reflection::test(it, |ty| Ok(!ty.arguments().is_empty())),
        "get_IsByRefLike" => |it, _| reflection::test(it, crate::import::is_byref_like),
        "IsAssignableTo" => |it, _| reflection::is_assignable(it, 1, 0),
        "IsAssignableFrom" => |it, _| reflection::is_assignable(it, 0, 1),
        "GetEnumUnderlyingType" => reflection::enum_underlying_type,
    }
    "System" "Enum" {
        "HasFlag" => numbers::has_flag,
    }
    "System" "Activator" {
        "CreateInstance" => runtime::create_instance,
    }
    "System" "GC" {
        "KeepAlive" => runtime::keep_alive,
    }
    "System" "Math" | "MathF" {
        "Abs" => |it, method| numbers::on_float(it, method, UnaryOp::Abs),
        "Sqrt" => |it, method| numbers::on_float(it, method, UnaryOp::Sqrt),
        "Floor" => |it, method| numbers::on_float(it, method, UnaryOp::Floor),
        "Ceiling" => |it, method| numbers::on_float(it, method, UnaryOp::Ceiling),
        "Truncate" => |it, method| numbers::on_float(it, method, UnaryOp::Truncate),
        "Round" => |it, method| numbers::on_float(it, method, UnaryOp::RoundToEven),
        "Min" => |it, method| numbers::on_floats(it, method, BinaryOp::Min),
        "Max" => |it, method| numbers::on_floats(it, method, BinaryOp::Max),
        "FusedMultiplyAdd" => numbers::fused_multiply_add,
        "ReciprocalEstimate" => numbers::reciprocal,
        "ReciprocalSqrtEstimate" => |it, method| {
            Ok(numbers::on_float(it, method, UnaryOp::Sqrt)? && numbers::reciprocal(it, method)?)
        },
        "BigMul" => numbers::wide_multiply,
    }
    "System" "Double" | "Single" {
        "MultiplyAddEstimate" => numbers::fused_multiply_add,
        "ConvertToIntegerNative" => numbers::float_to_integer,
    }
    "System" "BitConverter" {
        "DoubleToInt64Bits" | "DoubleToUInt64Bits" | "Int64BitsToDouble" | "UInt64BitsToDouble" => numbers::bit_cast,
        "SingleToInt32Bits" | "SingleToUInt32Bits" | "Int32BitsToSingle" | "UInt32BitsToSingle" => numbers::bit_cast,
    }
    "System.Numerics" "BitOperations" {
        "LeadingZeroCount" => |it, method| numbers::on_integer(it, method, UnaryOp::LeadingZeros),
        "TrailingZeroCount" => |it, method| numbers::on_integer(it, method, UnaryOp::TrailingZeros),
        "PopCount" => |it, method| numbers::on_integer(it, method, UnaryOp::PopCount),
        "Log2" => numbers::log2,
        "RotateLeft" => |it, method| numbers::rotate(it, method, true),
        "RotateRight" => |it, method| numbers::rotate(it, method, false),
    }
    "System.Buffers.Binary" "BinaryPrimitives" {
        "ReverseEndianness" => |it, method| numbers::on_integer(it, method, UnaryOp::SwapBytes),
    }
    "System.Runtime.InteropServices" "MemoryMarshal" {
        "GetArrayDataReference" => runtime::vector_data,
    }
    "System.Runtime.CompilerServices" "RuntimeHelpers" {
        "IsReferenceOrContainsReferences" => runtime::holds_references,
        "IsBitwiseEquatable" => runtime::is_bitwise_equatable,
        "IsKnownConstant" => |it, _| it.replace(1, Value::bit(false)).map(|()| true),
        "CreateSpan" => runtime::create_span,
        "InitializeArray" => runtime::initialize_array,
        "EnumEquals" => numbers::enum_equals,
        "EnumCompareTo" => numbers::enum_compare,
    }
    "System.Runtime.CompilerServices" "Unsafe" {
        "As" | "AsRef" | "AsPointer" => pointers::reinterpret,
        "BitCast" => numbers::bit_cast,
        "SizeOf" => |it, method| it.push(Value::int(argument(method)?.storage()?.size() as i32)).map(|()| true),
        "NullRef" => |it, _| it.push(Value::NULL).map(|()| true),
        "IsNullRef" => |it, _| it.push(Value::NULL).and_then(|()| pointers::compare(it, Condition::Equal)),
        "SkipInit" => |it, _| it.discard(1).map(|()| true),
        "Unbox" => |it, method| it.unbox_address(argument(method)?).map(|()| true),
        "Add" => |it, method| pointers::advance(it, method, argument(method)?.storage()?.size(), false),
        "Subtract" => |it, method| pointers::advance(it, method, argument(method)?.storage()?.size(), true),
        "AddByteOffset" => |it, method| pointers::advance(it, method, 1, false),
        "SubtractByteOffset" => |it, method| pointers::advance(it, method, 1, true),
        "ByteOffset" => pointers::distance,
        "AreSame" => |it, _| pointers::compare(it, Condition::Equal),
        "IsAddressLessThan" => |it, _| pointers::compare(it, Condition::LessUnsigned),
        "IsAddressLessThanOrEqualTo" => |it, _| pointers::compare(it, Condition::LessOrEqualUnsigned),
        "IsAddressGreaterThan" => |it, _| pointers::compare(it, Condition::GreaterUnsigned),
        "IsAddressGreaterThanOrEqualTo" => |it, _| pointers::compare(it, Condition::GreaterOrEqualUnsigned),
        "Read" | "ReadUnaligned" => pointers::read,
        "Write" | "WriteUnaligned" => pointers::write,
        "Copy" => |it, method| Ok(pointers::read(it, method)? && pointers::write(it, method)?),
        "CopyBlock" | "CopyBlockUnaligned" => |it, _| it.copy_block().map(|()| true),
        "InitBlock" | "InitBlockUnaligned" => |it, _| it.fill_block().map(|()| true),
    }
    "System.Threading" "Interlocked" {
        "CompareExchange" => |it, method| atomics::update(it, method, AtomicOp::CompareExchange),
        "Exchange" => |it, method| atomics::update(it, method, AtomicOp::Exchange),
        "ExchangeAdd" => |it, method| atomics::update(it, method, AtomicOp::Add),
        "And" => |it, method| atomics::update(it, method, AtomicOp::And),
        "Or" => |it, method| atomics::update(it, method, AtomicOp::Or),
        "Add" => |it, method| atomics::add(it, method, None),
        "Increment" => |it, method| atomics::add(it, method, Some(1)),
        "Decrement" => |it, method| atomics::add(it, method, Some(-1)),
        "MemoryBarrier" => |it, _| it.fence(Fence::Full).map(|()| true),
    }
    "System.Threading" "Volatile" {
        "Read" => atomics::read,
        "Write" => atomics::write,
        "ReadBarrier" => |it, _| it.fence(Fence::Acquire).map(|()| true),
        "WriteBarrier" => |it, _| it.fence(Fence::Release).map(|()| true),
    }
}

/// The class of a method of the core library or the overlay.
fn library_class(method: Method) -> Option<&'static Definition> {
    let is_library = method.module.is_core_library() || method.module.is_overlay();
    method.owner.definition().filter(|_| is_library && method.role == Role::Declared)
}

/// Whether the class stands for one processor's vector instructions. Its methods call themselves.
fn is_instruction_set(class: &Definition) -> bool {
    let outermost = core::iter::successors(Some(class), |class| class.enclosing).last().unwrap_or(class);
    outermost.namespace.starts_with("System.Runtime.Intrinsics.") && class.is_abstract()
}

fn is_overridden(method: Method) -> bool {
    method.source().is_ok_and(|(module, _)| module.is_overlay())
}

/// The result of a method that asks about vector hardware or dynamic code.
pub fn constant_result(method: Method, caller: Method) -> Option<Value> {
    let class = library_class(method)?;
    match method.name {
        "get_IsHardwareAccelerated" => Some(Value::bit(vectors::is_accelerated(class, caller))),
        "get_IsSupported" if is_instruction_set(class) => {
            Some(Value::bit(matches!(class.name, "Sse2" | "Ssse3") && vectors::sees_sse(caller)))
        }
        "HasDynamicCode" | "CompilesDynamicCode" if class.name == "Native" => {
            Some(Value::bit(match method.owner.universe.folded_dynamic_code()? {
                DynamicCode::Unsupported => false,
                DynamicCode::Interpreted => method.name == "HasDynamicCode",
                DynamicCode::Compiled => true,
            }))
        }
        _ => None,
    }
}

pub fn may_expand(method: Method) -> bool {
    library_class(method)
        .is_some_and(|class| find(class, method.name).is_some() || is_instruction_set(class) && !is_overridden(method))
        || constant_result(method, method).is_some()
}

/// Replaces a call whose arguments are on the stack, or returns false.
pub fn expand(importer: &mut Importer<'_>, method: Method) -> Lowered<bool> {
    if let Role::Accessor(accessor @ (Accessor::Get | Accessor::Set | Accessor::Address)) = method.role {
        return importer.access_array(method, accessor).map(|()| true);
    }
    let Some(class) = library_class(method) else { return Ok(false) };
    if let Some(expansion) = find(class, method.name) {
        expansion(importer, method)
    } else if let Some(value) = constant_result(method, importer.method) {
        importer.push(value).map(|()| true)
    } else if vectors::is_vector_class(class) {
        vectors::expand(importer, method)
    } else if is_instruction_set(class) && !(is_overridden(method) && vectors::sees_sse(importer.method)) {
        let message = format_args!("'{method}' needs instructions that this runtime does not use.");
        Err(importer.universe.error(Fault::PlatformNotSupported, message).into())
    } else {
        Ok(false)
    }
}

/// The first generic argument.
fn argument(method: Method) -> Lowered<Ty> {
    method.arguments.first().copied().ok_or(crate::stop::invalid!("a generic method lacks its arguments"))
}
