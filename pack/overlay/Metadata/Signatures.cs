// The signatures of ECMA-335 II.23.2, as reflection's types.

using static System.Reflection.CorElementType;

namespace Cilica;

struct SignatureReader(int module, BlobReader blob, RuntimeType[]? typeArguments, RuntimeType[]? methodArguments)
{
    public const byte KindMask = 0x0F, VarArgs = 0x05, Field = 0x06, Generic = 0x10, HasThis = 0x20,
    ExplicitThis = 0x40;

    /// <summary>In a dynamic method's signature: the address of a type's descriptor follows.</summary>
    const CorElementType Internal = (CorElementType)0x21;

    public BlobReader Blob = blob;

    /// <summary>For a dynamic method's signature, what its tokens stand for.</summary>
    public List<object?>? DynamicTokens;

    /// <summary>Reads up to the result's type, and gives the number of parameters.</summary>
    public int Header(out byte convention)
    {
        convention = Blob.Byte();
        if ((convention & KindMask) == Field) return 0;
        if ((convention & Generic) != 0) Blob.Compressed();
        return Blob.Compressed();
    }

    /// <summary>Reads past the modifiers before a type, and adds those of one kind to a list.</summary>
    public void Modifiers(CorElementType kind = default, List<Type>? found = null)
    {
        while ((CorElementType)Blob.Peek() is ELEMENT_TYPE_CMOD_REQD or ELEMENT_TYPE_CMOD_OPT)
        {
            bool isWanted = (CorElementType)Blob.Byte() == kind;
            int token = Blob.TypeToken();
            if (isWanted) found?.Insert(0, Native.ResolveType(module, token, typeArguments, methodArguments));
        }
    }

    public RuntimeType[] Types(int count)
    {
        if (count > Blob.Remaining) throw new BadImageFormatException();
        var types = new RuntimeType[count];
        for (int i = 0; i < count; i++) types[i] = Type();
        return types;
    }

    public RuntimeType Type()
    {
        RuntimeHelpers.EnsureSufficientExecutionStack();
        Modifiers();
        switch ((CorElementType)Blob.Byte())
        {
            case ELEMENT_TYPE_CLASS or ELEMENT_TYPE_VALUETYPE:
                return DynamicTokens is null
                    ? Native.ResolveType(module, Blob.TypeToken(), typeArguments, methodArguments)
                    : DynamicType(Blob.TypeToken() & 0xFFFFFF);
            case Internal when DynamicTokens is not null:
                return Native.TypeObject(Blob.Pointer());
            case ELEMENT_TYPE_GENERICINST:
                return Native.InstantiateType(Type().m_handle, Types(Blob.Compressed()));
            case ELEMENT_TYPE_VAR:
                return Argument(typeArguments);
            case ELEMENT_TYPE_MVAR:
                return Argument(methodArguments);
            case (ELEMENT_TYPE_SZARRAY or ELEMENT_TYPE_PTR or ELEMENT_TYPE_BYREF) and var form:
                return Native.ComposeType(form, 1, [Type()]);
            case ELEMENT_TYPE_ARRAY:
                RuntimeType array =
                    Native.ComposeType(ELEMENT_TYPE_ARRAY, parts: [Type()], rankOrUnmanaged: Blob.Compressed());
                // The sizes and then the lower bounds, which are no part of the type.
                for (int list = 0; list < 2; list++)
                    for (int count = Blob.Compressed(); count > 0; count--) Blob.Compressed();
                return array;
            case ELEMENT_TYPE_FNPTR:
                RuntimeType[] parts = Types(Header(out byte convention) + 1);
                return Native.ComposeType(ELEMENT_TYPE_FNPTR, (convention & KindMask) is 0 or VarArgs ? 0 : 1, parts);
            case ELEMENT_TYPE_PINNED or ELEMENT_TYPE_SENTINEL:
                return Type();
            case var simple:
                return Simple(simple) ?? throw new BadImageFormatException();
        }
    }

    /// <summary>Moves from the start of a type to that of one of its parts.</summary>
    public void Enter(int part)
    {
        Modifiers();
        switch ((CorElementType)Blob.Byte())
        {
            case ELEMENT_TYPE_FNPTR:
                Header(out _);
                break;
            case ELEMENT_TYPE_GENERICINST:
                Type();
                Blob.Compressed();
                break;
        }
        Types(part);
    }

    /// <summary>The type that one byte stands for.</summary>
    public static RuntimeType? Simple(CorElementType code) => (RuntimeType?)(code switch
    {
        ELEMENT_TYPE_VOID => typeof(void), ELEMENT_TYPE_BOOLEAN => typeof(bool), ELEMENT_TYPE_CHAR => typeof(char),
        ELEMENT_TYPE_I1 =>
            typeof(sbyte), ELEMENT_TYPE_U1 =>
                typeof(byte), ELEMENT_TYPE_I2 => typeof(short), ELEMENT_TYPE_U2 => typeof(ushort),
        ELEMENT_TYPE_I4 =>
            typeof(int), ELEMENT_TYPE_U4 =>
                typeof(uint), ELEMENT_TYPE_I8 => typeof(long), ELEMENT_TYPE_U8 => typeof(ulong),
        ELEMENT_TYPE_R4 =>
            typeof(float), ELEMENT_TYPE_R8 =>
                typeof(double), ELEMENT_TYPE_I => typeof(nint), ELEMENT_TYPE_U => typeof(nuint),
        ELEMENT_TYPE_STRING =>
            typeof(string), ELEMENT_TYPE_OBJECT => typeof(object), ELEMENT_TYPE_TYPEDBYREF => typeof(TypedReference),
        _ => null,
    });

    readonly RuntimeType DynamicType(int index) =>
        index < DynamicTokens!.Count && DynamicTokens[index] is RuntimeTypeHandle { m_type: { } type }
            ? type
            : throw new BadImageFormatException();

    RuntimeType Argument(RuntimeType[]? arguments) =>
        Blob.Compressed() is var index && index < arguments?.Length
            ? arguments[index]
            : throw new BadImageFormatException();
}

[Overrides(typeof(Signature))]
static unsafe class SignatureOverrides
{
    public static void Init(
        Signature self, void* bytes, int length, RuntimeFieldHandleInternal field, RuntimeMethodHandleInternal method)
    {
        // A dynamic method has no row, and comes with its types.
        if (self._returnTypeORfieldType is not null) return;
        if (method.m_handle != 0 && ArrayMethods.IsArrayMethod(method.m_handle))
        {
            ArrayMethods.Describe(method.m_handle, self);
            return;
        }
        BlobReader blob = method.m_handle != 0 ? Members.MethodRow(method.m_handle).Blob(Column.MethodSignature)
            : field.m_handle != 0 ? Members.FieldRow(field.m_handle).Blob(Column.FieldSignature)
            : new((byte*)bytes, length);
        self._sig = blob.Position;
        self._csig = blob.Remaining;
        self._pMethod = method;

        SignatureReader reader = At(self, 0);
        int count = reader.Header(out byte convention);
        self._returnTypeORfieldType = reader.Type();
        self._arguments = reader.Types(count);
        var kind = (convention & SignatureReader.KindMask) == SignatureReader.VarArgs
            ? CallingConventions.VarArgs
            : CallingConventions.Standard;
        self._managedCallingConventionAndArgIteratorFlags = (int)kind
            | convention & (SignatureReader.HasThis | SignatureReader.ExplicitThis);
    }

    public static bool AreEqual(Signature left, Signature right)
    {
        if (left.CallingConvention != right.CallingConvention || left.Arguments.Length != right.Arguments.Length)
            return false;
        for (int i = 0; i < left.Arguments.Length; i++)
            if ((object)left.Arguments[i] != right.Arguments[i]) return false;
        return (object)left.ReturnType == right.ReturnType;
    }

    /// <summary>The result counts as parameter 0.</summary>
    public static int GetParameterOffset(Signature self, int index)
    {
        if (self._sig is null) return 0;
        SignatureReader reader = At(self, 0);
        reader.Header(out _);
        reader.Types(index);
        return self._csig - reader.Blob.Remaining;
    }

    public static int GetTypeParameterOffset(Signature self, int offset, int index)
    {
        SignatureReader reader = At(self, offset);
        reader.Enter(index);
        return self._csig - reader.Blob.Remaining;
    }

    public static SignatureCallingConvention GetCallingConventionFromFunctionPointerAtOffset(Signature self, int offset)
    {
        SignatureReader reader = At(self, offset);
        reader.Modifiers();
        return (CorElementType)reader.Blob.Byte() == ELEMENT_TYPE_FNPTR
            ? (SignatureCallingConvention)(reader.Blob.Byte() & SignatureReader.KindMask)
            : default;
    }

    public static Type[] GetCustomModifiersAtOffset(Signature self, int offset, bool required)
    {
        List<Type> found = [];
        if (self._sig is not null)
            At(self, offset).Modifiers(required ? ELEMENT_TYPE_CMOD_REQD : ELEMENT_TYPE_CMOD_OPT, found);
        return found.ToArray();
    }

    static SignatureReader At(Signature self, int offset) => new(
        Native.TypeModule(self._declaringType.m_handle),
        new((byte*)self._sig + offset, self._csig - offset),
        self._declaringType.Arguments(),
        self._pMethod.m_handle == 0 ? null : Members.Arguments(self._pMethod.m_handle));
}
