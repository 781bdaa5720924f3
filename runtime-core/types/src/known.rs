//! The core library's types that the runtime knows by name.

use crate::Scalar;

macro_rules! known_types {
    ($($namespace:literal { $($variant:ident $name:literal $(= $scalar:ident)?,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Known {
            $($($variant,)*)*
        }

        impl Known {
            pub(crate) const COUNT: usize = [$($($name,)*)*].len();

            pub(crate) fn path(self) -> (&'static str, &'static str) {
                match self {
                    $($(Self::$variant => ($namespace, $name),)*)*
                }
            }

            pub(crate) fn at(namespace: &str, name: &str) -> Option<Self> {
                match namespace {
                    $($namespace => match name {
                        $($name => Some(Self::$variant),)*
                        _ => None,
                    },)*
                    _ => None,
                }
            }

            /// How a primitive is held.
            pub fn scalar(self) -> Option<Scalar> {
                match self {
                    $($($(Self::$variant => Some(Scalar::$scalar),)?)*)*
                    _ => None,
                }
            }
        }
    };
}

known_types! {
    "System" {
        Boolean "Boolean" = U8,
        Char "Char" = U16,
        SByte "SByte" = I8,
        Byte "Byte" = U8,
        Int16 "Int16" = I16,
        UInt16 "UInt16" = U16,
        Int32 "Int32" = I32,
        UInt32 "UInt32" = U32,
        Int64 "Int64" = I64,
        UInt64 "UInt64" = U64,
        Single "Single" = F32,
        Double "Double" = F64,
        IntPtr "IntPtr" = I64,
        UIntPtr "UIntPtr" = U64,
        Void "Void",
        Object "Object",
        String "String",
        ValueType "ValueType",
        Enum "Enum",
        Array "Array",
        ArrayHelper "SZArrayHelper",
        Delegate "Delegate",
        MulticastDelegate "MulticastDelegate",
        Exception "Exception",
        OutOfMemoryException "OutOfMemoryException",
        Nullable "Nullable`1",
        Span "Span`1",
        ReadOnlySpan "ReadOnlySpan`1",
        Type "Type",
        RuntimeType "RuntimeType",
        RuntimeTypeHandle "RuntimeTypeHandle",
        RuntimeMethodHandle "RuntimeMethodHandle",
        RuntimeFieldHandle "RuntimeFieldHandle",
        MethodInfoStub "RuntimeMethodInfoStub",
        FieldInfoStub "RuntimeFieldInfoStub",
        TypedReference "TypedReference",
        Int128 "Int128",
        UInt128 "UInt128",
    }
    "System.Collections.Generic" {
        Enumerable "IEnumerable`1",
        Collection "ICollection`1",
        List "IList`1",
        ReadOnlyCollection "IReadOnlyCollection`1",
        ReadOnlyList "IReadOnlyList`1",
    }
    "System.Runtime.CompilerServices" {
        RuntimeWrappedException "RuntimeWrappedException",
    }
    "System.Runtime.InteropServices" {
        DynamicCastable "IDynamicInterfaceCastable",
    }
    "System.Runtime.Intrinsics" {
        Vector128 "Vector128`1",
    }
}

impl Known {
    /// The generic interfaces that a vector has for its element type.
    pub(crate) const VECTOR_INTERFACES: [Self; 5] =
        [Self::List, Self::Collection, Self::Enumerable, Self::ReadOnlyList, Self::ReadOnlyCollection];
}
