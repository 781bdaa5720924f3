// CoreCLR shares a generic type's code and fields among its instantiations over reference types, and reflection shows that.
// Nothing is shared here, so these give the answers that sharing would.

namespace Cilica;

static class CanonicalForms
{
    /// <summary>The instantiation with <c>__Canon</c> for each argument that is a reference type.</summary>
    public static RuntimeType Canonical(this RuntimeType type)
    {
        if (!type.Has(Trait.Generic) || type.Has(Trait.Open)) return type;
        RuntimeType[] arguments = type.Parts();
        for (int i = 0; i < arguments.Length; i++)
            arguments[i] = arguments[i].IsReference() ? (RuntimeType)typeof(__Canon) : arguments[i].Canonical();
        return Native.InstantiateType(type.m_handle, arguments);
    }

    /// <summary>An instance field as another instantiation has it, if the two share it; otherwise the field.</summary>
    public static nint SharedWith(nint field, RuntimeType other)
    {
        RuntimeType owner = Native.FieldOwner(field);
        if ((object)owner == other || (object)owner.Canonical() != other.Canonical()) return field;
        bool isStatic = (RuntimeFieldHandle.GetAttributes(new(field)) & FieldAttributes.Static) != 0;
        return isStatic ? field : Native.MemberOf(other.m_handle, Native.FieldToken(field));
    }
}

[Overrides(typeof(RuntimeFieldHandle))]
static class FieldIdentityOverrides
{
    public static nint get_Value(ref RuntimeFieldHandle self) =>
        self.m_ptr?.Value.m_handle is { } field
            ? CanonicalForms.SharedWith(field, Native.FieldOwner(field).Canonical())
            : 0;
}

[Overrides(typeof(FieldInfo))]
static class FieldFromHandleOverrides
{
    public static FieldInfo GetFieldFromHandle(RuntimeFieldHandle handle, RuntimeTypeHandle declaringType)
    {
        nint field = handle.m_ptr?.Value.m_handle ?? throw new ArgumentException(SR.Argument_InvalidHandle);
        RuntimeType? owner = declaringType.m_type;
        if (owner is not null) field = CanonicalForms.SharedWith(field, owner);
        return RuntimeType.GetFieldInfo(owner, Hooks.FieldHandle(field).m_ptr);
    }
}
