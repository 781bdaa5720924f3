// The attributes that metadata holds as flags and as rows of other tables (ECMA-335 II.21.2.1).

using System.Reflection.Emit;
using System.Runtime.InteropServices;

namespace Cilica;

static unsafe class PseudoAttributes
{
    /// <summary>Gives false for an ordinary attribute.</summary>
    public static bool TryApply(QCallModule handle, int owner, Row constructor, ReadOnlySpan<byte> blob)
    {
        if (constructor.Table != Table.MemberRef
            || constructor.Follow(Column.MemberRefParent) is not { Table: Table.TypeRef } type) return false;
        EmittedModule module = EmittedModule.Of(handle);
        string name = TypeNames.Dotted(type);
        if (Flag(name, module[owner].Table) is (not 0 and var flag, var column))
        {
            module.AddFlags(owner, column, flag);
            return true;
        }
        fixed (byte* start = blob)
        {
            switch (name, module[owner].Table)
            {
                case ("System.Runtime.CompilerServices.MethodImplAttribute", Table.Method):
                    var method = Build<MethodImplAttribute>(constructor, start, blob.Length);
                    module.AddFlags(owner, Column.MethodImplFlags, (int)method.Value | (int)method.MethodCodeType);
                    return true;
                case ("System.Runtime.InteropServices.FieldOffsetAttribute", Table.Field):
                    int offset = Build<FieldOffsetAttribute>(constructor, start, blob.Length).Value;
                    TypeBuilderOverrides.SetFieldLayoutOffset(handle, owner, offset);
                    return true;
                case ("System.Runtime.InteropServices.StructLayoutAttribute", Table.TypeDef):
                    SetLayout(handle, owner, Build<StructLayoutAttribute>(constructor, start, blob.Length));
                    return true;
                case ("System.Runtime.InteropServices.DllImportAttribute", Table.Method):
                    SetImport(handle, owner, Build<DllImportAttribute>(constructor, start, blob.Length));
                    return true;
                case ("System.Runtime.InteropServices.MarshalAsAttribute", Table.Field or Table.Param):
                    SetMarshal(module, owner, Build<MarshalAsAttribute>(constructor, start, blob.Length));
                    return true;
                default:
                    return false;
            }
        }
    }

#pragma warning disable SYSLIB0050 // The flags for serialization are obsolete, and programs still set them.
    static (int Flag, int Column) Flag(string attribute, Table owner) => (attribute, owner) switch
    {
        ("System.SerializableAttribute", Table.TypeDef) => ((int)TypeAttributes.Serializable, Column.TypeFlags),
        ("System.NonSerializedAttribute", Table.Field) => ((int)FieldAttributes.NotSerialized, Column.FieldFlags),
        ("System.Runtime.InteropServices.ComImportAttribute", Table.TypeDef) => ((int)TypeAttributes.Import, Column.TypeFlags),
        ("System.Runtime.InteropServices.InAttribute", Table.Param) => ((int)ParameterAttributes.In, Column.ParamFlags),
        ("System.Runtime.InteropServices.OutAttribute", Table.Param) => ((int)ParameterAttributes.Out, Column.ParamFlags),
        ("System.Runtime.InteropServices.OptionalAttribute", Table.Param) => ((int)ParameterAttributes.Optional, Column.ParamFlags),
        ("System.Runtime.InteropServices.PreserveSigAttribute", Table.Method) =>
            ((int)MethodImplAttributes.PreserveSig, Column.MethodImplFlags),
        ("System.Runtime.CompilerServices.SpecialNameAttribute", _) => owner switch
        {
            Table.TypeDef => ((int)TypeAttributes.SpecialName, Column.TypeFlags),
            Table.Method => ((int)MethodAttributes.SpecialName, Column.MethodFlags),
            // The flag is the same for all three.
            Table.Field or Table.Property or Table.Event => ((int)FieldAttributes.SpecialName, Column.FieldFlags),
            _ => default,
        },
        _ => default,
    };
#pragma warning restore SYSLIB0050

    /// <summary>The named arguments of these attributes are all fields.</summary>
    static T Build<T>(Row constructor, byte* blob, int length)
    {
        RuntimeModule module = Modules.Get(constructor.Module);
        IRuntimeMethodInfo method = Members.Info(Native.ResolveMember(constructor.Module, constructor.Token, false, null, null));
        nint next = (nint)blob, end = next + length;
        object attribute =
            AttributeOverrides.CreateCustomAttributeInstance(module, (RuntimeType)typeof(T), method, ref next, end, out int named);
        for (; named > 0; named--)
        {
            AttributeOverrides.GetPropertyOrFieldData(module, ref next, end, out string? name, out _, out _, out object? value);
            (typeof(T).GetField(name!) ?? throw new CustomAttributeFormatException()).SetValue(attribute, value);
        }
        return (T)attribute;
    }

    static void SetLayout(QCallModule handle, int type, StructLayoutAttribute layout)
    {
        EmittedModule module = EmittedModule.Of(handle);
        TypeAttributes flags = (TypeAttributes)module[type][Column.TypeFlags] & ~TypeAttributes.LayoutMask;
        flags |= layout.Value switch
        {
            LayoutKind.Sequential => TypeAttributes.SequentialLayout,
            LayoutKind.Explicit => TypeAttributes.ExplicitLayout,
            _ => TypeAttributes.AutoLayout,
        } | layout.CharSet switch
        {
            CharSet.Unicode => TypeAttributes.UnicodeClass,
            CharSet.Auto => TypeAttributes.AutoClass,
            _ => TypeAttributes.AnsiClass,
        };
        module.Set(type, Column.TypeFlags, (int)flags);
        if (layout.Pack != 0 || layout.Size != 0)
            TypeBuilderOverrides.SetClassLayout(handle, type, (PackingSize)layout.Pack, layout.Size);
    }

    static void SetImport(QCallModule handle, int method, DllImportAttribute import)
    {
        int characters = import.CharSet > CharSet.None ? 2 * (import.CharSet - CharSet.None) : 0;
        int flags = characters | Math.Max((int)import.CallingConvention, (int)CallingConvention.Winapi) << 8
            | (import.ExactSpelling ? (int)PInvokeAttributes.NoMangle : 0)
            | (import.SetLastError ? (int)PInvokeAttributes.SupportsLastError : 0);
        EmittedModule module = EmittedModule.Of(handle);
        string name = import.EntryPoint ?? module[method].Text(Column.MethodName);
        TypeBuilderOverrides.SetPInvokeData(handle, import.Value, name, method, flags);
        module.AddFlags(method, Column.MethodImplFlags, (int)MethodImplAttributes.PreserveSig);
    }

    /// <summary>As <see cref="NativeLayout.ReadMarshalAs"/> reads it.</summary>
    static void SetMarshal(EmittedModule module, int owner, MarshalAsAttribute how)
    {
        const int NoSubtype = 0x50;
        var blob = new BlobWriter(16);
        blob.Byte((int)how.Value);
        if (how.Value is UnmanagedType.ByValArray or UnmanagedType.ByValTStr) blob.Compressed(how.SizeConst);
        if (how.Value is UnmanagedType.ByValArray && how.ArraySubType != 0) blob.Byte((int)how.ArraySubType);
        if (how.Value is UnmanagedType.LPArray)
        {
            blob.Byte(how.ArraySubType == 0 ? NoSubtype : (int)how.ArraySubType);
            if (how.SizeParamIndex != 0 || how.SizeConst != 0) blob.Compressed(how.SizeParamIndex);
            if (how.SizeConst != 0) blob.Compressed(how.SizeConst);
        }
        module.Put(Table.FieldMarshal, Column.MarshalParent, owner, owner, module.Blob(blob.Written));
        module.AddFlags(owner, Column.FieldFlags,
            module[owner].Table == Table.Field ? (int)FieldAttributes.HasFieldMarshal : (int)ParameterAttributes.HasFieldMarshal);
    }
}
