// Reflection hides an overridden method, and finds a method's base, by its slot. These slots are numbered from metadata
// alone, so that open types have them too; they are not the runtime's vtable.

namespace Cilica;

static class VirtualSlots
{
    /// <summary>For each slot, the most derived method that is in it.</summary>
    public static nint[] Of(RuntimeType type) => type.State().VirtualSlots ??= Build(type);

    static nint[] Build(RuntimeType type)
    {
        bool isInterface = type.Has(Trait.Interface);
        nint[] inherited = !isInterface && type.Parent() is { } parent ? Of(parent) : [];
        List<nint> slots = [.. inherited];
        foreach (Row row in Members.Methods(type))
        {
            var flags = (MethodAttributes)row[Column.MethodFlags];
            if ((flags & MethodAttributes.Virtual) == 0) continue;
            nint method = Native.MemberOf(type.m_handle, row.Token);
            int slot = (flags & MethodAttributes.NewSlot) != 0 ? -1 : inherited.Length - 1;
            while (slot >= 0 && !Overrides(method, inherited[slot])) slot--;
            if (slot >= 0) slots[slot] = method; else slots.Add(method);
        }
        return slots.ToArray();
    }

    static bool Overrides(nint method, nint inherited)
    {
        if (!RuntimeMethodHandle.GetUtf8Name(new(method)).Equals(RuntimeMethodHandle.GetUtf8Name(new(inherited))))
            return false;
        RuntimeType[] parameters = Members.Arguments(method);
        if (parameters.Length != Members.Parameters(inherited).Count()) return false;
        return Signature.AreEqual(SignatureOf(method),
            SignatureOf(parameters.Length == 0 ? inherited : Native.InstantiateMethod(inherited, parameters)));
    }

    static Signature SignatureOf(nint method) => new(Members.Info(method), Native.MethodOwner(method));
}

[Overrides(typeof(RuntimeMethodHandle))]
static class MethodSlotOverrides
{
    /// <summary>A method that is not virtual lies past all slots.</summary>
    public static int GetSlot(RuntimeMethodHandleInternal method)
    {
        RuntimeType owner = Native.MethodOwner(method.m_handle);
        nint[] slots = VirtualSlots.Of(owner);
        int slot = Array.IndexOf(slots, Native.MemberOf(owner.m_handle, Native.MethodToken(method.m_handle)));
        return slot >= 0 ? slot : ushort.MaxValue;
    }
}

[Overrides(typeof(RuntimeTypeHandle))]
static class TypeSlotOverrides
{
    public static int GetNumVirtuals(RuntimeType type) => VirtualSlots.Of(type).Length;

    public static int GetNumVirtualsAndStaticVirtuals(RuntimeType type) => VirtualSlots.Of(type).Length;

    public static RuntimeMethodHandleInternal GetMethodAt(RuntimeType type, int slot) =>
        new(VirtualSlots.Of(type)[slot]);

    public static void VerifyInterfaceIsImplemented(ref RuntimeTypeHandle self, RuntimeTypeHandle contract)
    {
        if (self.Type().Has(Trait.Interface)) throw new ArgumentException("'this' type cannot be an interface itself.");
        if (!contract.Type().Has(Trait.Interface)) throw new ArgumentException("Type passed must be an interface.");
        if (!self.Type().IsAssignable(contract.Type())) throw new ArgumentException("Interface not found.");
    }

    public static RuntimeMethodHandleInternal GetInterfaceMethodImplementation(ref RuntimeTypeHandle self,
        RuntimeTypeHandle contract, RuntimeMethodHandleInternal method) =>
        new(Native.MappedMethod(self.Type().m_handle, method.m_handle));
}
