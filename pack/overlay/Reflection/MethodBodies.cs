// MethodBase.GetMethodBody: a method's header, locals and clauses (ECMA-335 II.25.4).

namespace Cilica;

[Overrides(typeof(RuntimeMethodHandle))]
static unsafe class MethodBodyOverrides
{
    const int FormatMask = 3, Tiny = 2, MoreSections = 0x08, InitLocals = 0x10, FatSection = 0x40;

    public static RuntimeMethodBody? GetMethodBody(IRuntimeMethodInfo method, RuntimeType owner)
    {
        Row row = Members.MethodRow(method.Value.m_handle);
        if (row.IsNil || row[Column.MethodRva] == 0) return null;
        byte* start = Native.ModuleBytes(row.Module, Region.MethodBody, row.Number, out int length);
        var blob = new BlobReader(start, length);
        var body = Blank<RuntimeMethodBody>();

        bool isTiny = (blob.Peek() & FormatMask) == Tiny;
        int flags = isTiny ? 0 : blob.UInt16();
        body._initLocals = (flags & InitLocals) != 0;
        body._maxStackSize = isTiny ? 8 : blob.UInt16();
        int size = isTiny ? blob.Byte() >> 2 : blob.Int32();
        body._localSignatureMetadataToken = isTiny ? 0 : blob.Int32();
        body._IL = new BlobReader(blob.Take(size), size).ToArray();
        body._localVariables = Locals(new(row.Module, body._localSignatureMetadataToken), owner, method.Value.m_handle);
        if ((flags & MoreSections) != 0) blob.Take(-size & 3);
        body._exceptionHandlingClauses = (flags & MoreSections) != 0 ? Clauses(blob, body) : [];
        return body;
    }

    static LocalVariableInfo[] Locals(Row signature, RuntimeType owner, nint method)
    {
        if (signature.IsNil) return [];
        var reader = new SignatureReader(signature.Module, signature.Blob(Column.Signature), owner.Arguments(),
            Members.Arguments(method));
        List<LocalVariableInfo> locals = [];
        for (int count = reader.Header(out _); locals.Count < count;)
        {
            var local = Blank<RuntimeLocalVariableInfo>();
            reader.Modifiers();
            local._isPinned = (CorElementType)reader.Blob.Peek() == CorElementType.ELEMENT_TYPE_PINNED;
            local._type = reader.Type();
            local._localIndex = locals.Count;
            locals.Add(local);
        }
        return locals.ToArray();
    }

    static ExceptionHandlingClause[] Clauses(BlobReader blob, RuntimeMethodBody body)
    {
        int header = blob.Int32();
        bool isFat = (header & FatSection) != 0;
        List<ExceptionHandlingClause> clauses = [];
        for (int count = isFat ? (header >>> 8) / 24 : (header >> 8 & 0xFF) / 12; count > 0; count--)
        {
            var clause = Blank<RuntimeExceptionHandlingClause>();
            clause._methodBody = body;
            clause._flags = (ExceptionHandlingClauseOptions)(isFat ? blob.Int32() : blob.UInt16());
            (clause._tryOffset, clause._tryLength) = isFat
                ? (blob.Int32(), blob.Int32())
                : (blob.UInt16(), blob.Byte());
            (clause._handlerOffset, clause._handlerLength) = isFat
                ? (blob.Int32(), blob.Int32())
                : (blob.UInt16(), blob.Byte());
            clause._catchMetadataToken = clause._filterOffset = blob.Int32();
            clauses.Add(clause);
        }
        return clauses.ToArray();
    }

    static T Blank<T>() => (T)RuntimeHelpers.GetUninitializedObject(typeof(T));
}
