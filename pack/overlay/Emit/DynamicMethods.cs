// DynamicMethod. The library's ILGenerator writes the IL, and its resolver holds what the tokens stand for.

using System.Reflection.Emit;
using System.Runtime.Loader;

namespace Cilica;

[Overrides(typeof(ModuleHandle))]
[Overrides(typeof(RuntimeMethodHandle))]
[Overrides(typeof(RuntimeHelpers))]
static class DynamicMethods
{
    public static IRuntimeMethodInfo GetDynamicMethod(RuntimeModule module, string name, byte[] signature, Resolver resolver)
    {
        // Its finalizer would ask CoreCLR to free the method.
        GC.SuppressFinalize(resolver);
        DynamicMethod method = ((DynamicResolver)resolver).m_method;
        var types = new RuntimeType[1 + method._parameterTypes.Length];
        types[0] = method._returnType;
        for (int i = 1; i < types.Length; i++) types[i] = method._parameterTypes[i - 1];
        Loader loader = Native.NewLoader();
        loader.Owner = resolver;
        return new RuntimeMethodInfoStub(new(Native.NewDynamicMethod(loader, (int)module.m_pData, name, types)), loader);
    }

    public static Resolver? GetResolver(RuntimeMethodHandleInternal method) => ResolverOf(method.m_handle);

    /// <summary>Invalid IL shows here. Tiering decides when there is machine code.</summary>
    public static void CompileMethod(RuntimeMethodHandleInternal method) => Native.LowerMethod(method.m_handle);

    internal static DynamicResolver ResolverOf(nint method) => (DynamicResolver)Native.LoaderOf(method)!.Owner!;
}

[Overrides(typeof(DynamicMethod))]
static class DynamicMethodOverrides
{
    /// <summary>
    /// The library would make a whole <c>AssemblyBuilder</c>. Its <c>TypeBuilder</c> would be the first <c>Type</c> that is
    /// no <c>RuntimeType</c>, and so invalidate most of the compiled code that uses reflection.
    /// </summary>
    public static Module GetDynamicMethodsModule()
    {
        AssemblyBuilder.EnsureDynamicCodeSupported();
        lock (DynamicMethod.s_anonymouslyHostedDynamicMethodsModuleLock)
            return DynamicMethod.s_anonymouslyHostedDynamicMethodsModule ??= RuntimeAssemblyBuilder.CreateDynamicAssembly(
                AssemblyLoadContext.Default, new() { Name = "Anonymously Hosted DynamicMethods Assembly" },
                AssemblyBuilderAccess.Run).ManifestModule;
    }

    /// <summary>The runtime takes the method's types as they are, so nothing needs to encode them.</summary>
    public static ILGenerator GetILGenerator(DynamicMethod self, int size) =>
        self._ilGenerator ??= new DynamicILGenerator(self, [], size);
}

/// <summary>Gathers what <see cref="Native.DefineDynamicBody"/> takes.</summary>
unsafe struct DynamicBodyWriter(DynamicResolver resolver)
{
    /// <summary>The library gives the method's own signature this token, which no instruction needs.</summary>
    const int OwnSignature = 1;

    readonly List<object?> tokens = resolver.m_scope.m_tokens;
    BlobWriter words = new(256), texts = new(0);

    public void Define(nint method)
    {
        WriteLocals(resolver.GetLocalsSignature());
        for (int index = 0; index < tokens.Count; index++) WriteToken(index == OwnSignature ? null : tokens[index]);
        Span<byte> body = Body(), written = words.Written;
        fixed (byte* units = texts.Written)
            Native.DefineDynamicBody(method, ref body[0], body.Length, ref Unsafe.As<byte, nint>(ref written[0]),
                written.Length / sizeof(nint), new((char*)units, 0, texts.Written.Length / sizeof(char)));
    }

    readonly Span<byte> Body()
    {
        byte[] code = resolver.GetCodeInfo(out int maxStack, out int initLocals, out int count);
        var body = BlobWriter.ForBody(code, maxStack, initLocals != 0, 0, count > 0);
        if (count == 0) return body.Written;
        if (resolver.GetRawEHInfo() is { Length: > 0 } section)
        {
            body.Bytes(section);
            return body.Written;
        }
        body.StartClauses(count);
        for (int index = 0; index < count; index++)
        {
            Resolver.CORINFO_EH_CLAUSE clause;
            resolver.GetEHInfo(index, &clause);
            body.Bytes(new(&clause, sizeof(Resolver.CORINFO_EH_CLAUSE)));
        }
        return body.Written;
    }

    void Word(nint value) => words.Bytes(new(&value, sizeof(nint)));

    void Write(TokenKind kind, nint value)
    {
        Word((nint)kind);
        Word(value);
    }

    readonly SignatureReader Reader(byte* signature, int length) =>
        new(Modules.CoreLibrary, new(signature, length), null, null) { DynamicTokens = tokens };

    void WriteLocals(byte[] signature)
    {
        try
        {
            fixed (byte* start = signature)
            {
                SignatureReader reader = Reader(start, signature.Length);
                int count = signature.Length == 0 ? 0 : reader.Header(out _);
                Word(count);
                for (; count > 0; count--)
                {
                    reader.Modifiers();
                    bool isPinned = (CorElementType)reader.Blob.Peek() == CorElementType.ELEMENT_TYPE_PINNED;
                    Word(reader.Type().m_handle);
                    Word(isPinned ? 1 : 0);
                }
            }
        }
        catch (BadImageFormatException error)
        {
            throw new InvalidProgramException("The signature of the dynamic method's locals is malformed.", error);
        }
    }

    void WriteToken(object? meaning)
    {
        switch (meaning)
        {
            case RuntimeTypeHandle { m_type: { } type }: Write(TokenKind.Type, type.m_handle); break;
            case RuntimeMethodHandle { m_value: { } method }: Write(TokenKind.Method, method.Value.m_handle); break;
            case RuntimeFieldHandle { m_ptr: { } field }: Write(TokenKind.Field, field.Value.m_handle); break;
            // A handle here is already that of one instantiation.
            case GenericMethodInfo generic: WriteToken(generic.m_methodHandle); break;
            case GenericFieldInfo generic: WriteToken(generic.m_fieldHandle); break;
            case DynamicMethod callee: WriteToken(callee.GetMethodDescriptor()); break;
            case VarArgMethod call: WriteToken((object?)call.m_dynamicMethod ?? call.m_method!.MethodHandle); break;
            case byte[] signature: WriteSignature(signature); break;
            case string text:
                Write(TokenKind.Text, text.Length);
                texts.Bytes(new(Unsafe.AsPointer(ref text.GetRawStringData()), text.Length * sizeof(char)));
                break;
            default: Word((nint)TokenKind.Nothing); break;
        }
    }

    /// <summary>One that is malformed is an error only if an instruction uses it.</summary>
    void WriteSignature(byte[] signature)
    {
        byte convention;
        RuntimeType[] types;
        try
        {
            fixed (byte* start = signature)
            {
                SignatureReader reader = Reader(start, signature.Length);
                types = reader.Types(reader.Header(out convention) + 1);
            }
        }
        catch (BadImageFormatException)
        {
            Word((nint)TokenKind.Nothing);
            return;
        }
        Write(TokenKind.Signature, convention);
        Word(types.Length);
        foreach (RuntimeType type in types) Word(type.m_handle);
    }
}

static partial class Hooks
{
    public static partial void ResolveBody(nint method) =>
        new DynamicBodyWriter(DynamicMethods.ResolverOf(method)).Define(method);
}
