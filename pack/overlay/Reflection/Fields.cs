// Describing, reading and writing fields.

using System.Globalization;

namespace Cilica;

[Overrides(typeof(RuntimeFieldHandle))]
static unsafe class FieldHandleOverrides
{
    public static void* GetUtf8NameInternal(RuntimeFieldHandleInternal field) =>
        Members.FieldRow(field.m_handle).Utf8(Column.FieldName);

    public static FieldAttributes GetAttributes(RuntimeFieldHandleInternal field) =>
        (FieldAttributes)Members.FieldRow(field.m_handle)[Column.FieldFlags];

    public static RuntimeType GetApproxDeclaringType(RuntimeFieldHandleInternal field) =>
        Native.FieldOwner(field.m_handle);

    public static int GetToken(nint field) => Native.FieldToken(field);
    public static int GetInstanceFieldOffset(RtFieldInfo field) => Native.FieldOffset(field.m_fieldHandle);

    public static RuntimeFieldHandleInternal GetStaticFieldForGenericType(
        RuntimeFieldHandleInternal field, RuntimeType owner) =>
        field;

    public static bool AcquiresContextFromThis(RuntimeFieldHandleInternal field) => false;
    public static LoaderAllocator? GetLoaderAllocatorInternal(RuntimeFieldHandleInternal field) =>
        Members.Allocator(field.m_handle);

    public static ref byte GetFieldDataReference(object target, RuntimeFieldInfo field) =>
        ref Locate((RtFieldInfo)field, target);

    public static object? GetValueDirect(RtFieldInfo field, RuntimeType type, TypedReference target,
        RuntimeType? owner) =>
        Values.Read(type, ref Locate(field, Native.TypeObject(target._type), ref target._value));

    public static void SetValueDirect(
        RtFieldInfo field, RuntimeType type, TypedReference target, object? value, RuntimeType? owner)
    {
        if (value is not null || type.IsValueType) type.CheckValue(ref value);
        Values.Write(type, ref Locate(field, Native.TypeObject(target._type), ref target._value), value);
    }

    static ref byte Locate(RtFieldInfo field, RuntimeType holder, ref byte variable)
    {
        if (!field.IsStatic && !field.m_declaringType.IsAssignableFrom(holder))
            throw new ArgumentException(SR.Format(SR.Arg_FieldDeclTarget, field.Name, field.DeclaringType, holder));
        if (field.IsStatic || holder.IsReference())
            return ref Locate(field, field.IsStatic ? null : Unsafe.As<byte, object>(ref variable));
        return ref Unsafe.Add(ref variable, Native.FieldOffset(field.m_fieldHandle));
    }

    internal static ref byte Locate(RtFieldInfo field, object? target)
    {
        if (!field.IsStatic) return ref Unsafe.Add(ref target!.GetRawData(), Native.FieldOffset(field.m_fieldHandle));
        try
        {
            Native.InitializeType(field.m_declaringType.m_handle);
        }
        catch (TypeInitializationException error)
        {
            throw new TargetInvocationException(error);
        }
        return ref *Native.StaticAddress(field.m_fieldHandle);
    }
}

[Overrides(typeof(FieldAccessor))]
static class FieldAccessorOverrides
{
    public static object? GetValue(FieldAccessor self, object? target) =>
        Values.Read((RuntimeType)self._fieldInfo.FieldType, ref Variable(self, target));

    public static void SetValue(
        FieldAccessor self, object? target, object? value, BindingFlags flags, Binder? binder, CultureInfo? culture)
    {
        RtFieldInfo field = self._fieldInfo;
        ref byte variable = ref Variable(self, target);
        if (field.IsStatic && field.IsInitOnly) FieldAccessor.ThrowHelperFieldAccessException(field);
        self.CheckValue(ref value, flags, binder, culture);
        Values.Write((RuntimeType)field.FieldType, ref variable, value);
    }

    static ref byte Variable(FieldAccessor accessor, object? target)
    {
        RtFieldInfo field = accessor._fieldInfo;
        if (field.m_declaringType.Has(Trait.Open)) throw new InvalidOperationException(SR.Arg_UnboundGenField);
        if (field.m_declaringType.Has(Trait.Nullable)) throw new NotSupportedException();
        if (field.IsStatic) return ref FieldHandleOverrides.Locate(field, null);
        accessor.VerifyTarget(target);
        // It is one more than the offset, so that 0 can mean that it is not known yet.
        if (accessor._addressOrOffset == 0) accessor._addressOrOffset = Native.FieldOffset(field.m_fieldHandle) + 1;
        return ref Unsafe.Add(ref target!.GetRawData(), accessor._addressOrOffset - 1);
    }
}
