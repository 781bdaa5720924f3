// The tables and columns of ECMA-335 II.22 that reflection reads, and that Reflection.Emit writes.

namespace Cilica;

enum Table
{
    Module = 0x00, TypeRef = 0x01, TypeDef = 0x02, Field = 0x04, Method = 0x06, Param = 0x08, InterfaceImpl = 0x09,
    MemberRef = 0x0A, Constant = 0x0B,
    CustomAttribute = 0x0C, FieldMarshal = 0x0D, ClassLayout = 0x0F, FieldLayout = 0x10, StandAloneSig = 0x11,
    EventMap = 0x12,
    Event = 0x14, PropertyMap = 0x15, Property = 0x17, MethodSemantics = 0x18, MethodImpl = 0x19, ModuleRef = 0x1A,
    TypeSpec = 0x1B, ImplMap = 0x1C, FieldRva = 0x1D,
    Assembly = 0x20, AssemblyRef = 0x23, ExportedType = 0x27, ManifestResource = 0x28, NestedClass = 0x29,
    GenericParam = 0x2A,
    MethodSpec = 0x2B, GenericParamConstraint = 0x2C, UserString = 0x70,
}

static class Column
{
    /// <summary>Stands for the owner of the list that an emitted row is in.</summary>
    public const int Parent = -1;
    public const int ModuleName = 1, ModuleId = 2;
    public const int TypeRefScope = 0;
    /// <summary>The name and namespace are in the same places in a TypeRef.</summary>
    public const int TypeFlags = 0, TypeName = 1, TypeNamespace = 2, TypeExtends = 3, TypeFields = 4, TypeMethods = 5;
    public const int FieldFlags = 0, FieldName = 1, FieldSignature = 2;
    public const int MethodRva = 0, MethodImplFlags = 1, MethodFlags = 2, MethodName = 3, MethodSignature = 4,
    MethodParams = 5;
    public const int ParamFlags = 0, ParamSequence = 1, ParamName = 2;
    public const int MemberRefParent = 0, MemberRefName = 1, MemberRefSignature = 2;
    public const int ConstantType = 0, ConstantParent = 1, ConstantValue = 2;
    public const int AttributeParent = 0, AttributeConstructor = 1, AttributeValue = 2;
    public const int MarshalParent = 0, MarshalType = 1;
    public const int LayoutPacking = 0, LayoutSize = 1, LayoutParent = 2;
    public const int OffsetValue = 0, OffsetField = 1;
    /// <summary>Of a StandAloneSig or a TypeSpec.</summary>
    public const int Signature = 0;
    /// <summary>Of an EventMap or a PropertyMap.</summary>
    public const int MapParent = 0, MapList = 1;
    /// <summary>An event has the first two as well.</summary>
    public const int PropertyFlags = 0, PropertyName = 1, PropertySignature = 2;
    public const int SemanticsKind = 0, SemanticsMethod = 1, SemanticsOwner = 2;
    public const int ModuleRefName = 0;
    public const int ImportFlags = 0, ImportMember = 1, ImportName = 2, ImportScope = 3;
    /// <summary>A definition has the hash algorithm first, and then a reference's columns.</summary>
    public const int AssemblyHash = 0, AssemblyRefVersion = 0, AssemblyRefFlags = 4, AssemblyRefKey = 5,
    AssemblyRefName = 6, AssemblyRefCulture = 7;
    public const int ExportedName = 2, ExportedNamespace = 3, ExportedFrom = 4;
    public const int ResourceName = 2;
    public const int NestedType = 0, NestedEnclosing = 1;
    public const int GenericPosition = 0, GenericFlags = 1, GenericOwner = 2, GenericName = 3;
    public const int MethodSpecMethod = 0;
    public const int ConstraintOwner = 0, ConstraintType = 1;
}
