//! Who is told that vectors are accelerated. Lowering folds the answer.

/// The classes of the library that may see vectors as accelerated, besides the vectors' own namespaces. The library was
/// built for x64, so others take acceleration without its instruction sets to be impossible, and throw.
const PORTABLE_USERS: [&str; 10] = [
    "SpanHelpers",
    "Ascii",
    "Utf16Utility",
    "Latin1Utility",
    "Ordinal",
    "String",
    "MemoryExtensions",
    "Enumerable",
    "Convert",
    "BinaryPrimitives",
];

/// The classes of the core library that are told that SSE2 and SSSE3 exist. The overlay supplies what they use of those.
const SSE_USERS: [&str; 5] = [
    "Base64Helper",
    "HexConverter",
    "IndexOfAnyAsciiSearcher",
    "ProbabilisticWithAsciiCharSearchValues`1",
    "SearchValues",
];

pub fn uses_sse(name: &str) -> bool {
    SSE_USERS.contains(&name)
}

fn is_vector_namespace(namespace: &str) -> bool {
    matches!(namespace, "System.Runtime.Intrinsics" | "System.Numerics")
}

/// Whether a class of the core library is one of the vector types that compile to NEON, or holds their methods.
pub fn is_vector_class(namespace: &str, name: &str) -> bool {
    matches!(name, "Vector64" | "Vector64`1" | "Vector128" | "Vector128`1" | "Vector" | "Vector`1")
        && is_vector_namespace(namespace)
}

/// Whether a top-level class of the library, with those nested in it, sees those types as accelerated. All of the
/// user's code and the overlay's does.
pub fn sees_acceleration(namespace: &str, name: &str) -> bool {
    is_vector_namespace(namespace) || PORTABLE_USERS.contains(&name)
}
