using System.Runtime.InteropServices;

namespace Cilica;

/// <summary>The conversions of a call between managed code and C, in either direction.</summary>
/// <remarks>The collector scans <c>stackalloc</c> memory, so the values in the buffers below keep their objects alive.</remarks>
sealed unsafe class CallSignature(Parameter[] parameters, Parameter? result)
{
    static readonly ConditionalWeakTable<RuntimeType, CallSignature> ofDelegates = [];

    nint invoke;
    bool setsLastError;

    /// <summary>
    /// The two sides of a call may disagree about a value that travels in registers, so each has room for any of those.
    /// </summary>
    public static int RoomFor(int size) => Math.Max(64, (size + 15) & -16);

    public static CallSignature Of(RuntimeType delegateType) => ofDelegates.GetValue(delegateType, ReadDelegate);

    /// <summary>That of a <c>calli</c>, which has no attributes.</summary>
    public static CallSignature Of(ReadOnlySpan<nint> types, nint resultType)
    {
        var parameters = new Parameter[types.Length];
        for (int i = 0; i < types.Length; i++) parameters[i] = Parameter.Of(Native.TypeObject(types[i]), i + 1);
        return new(parameters, resultType == 0 ? null : Parameter.Of(Native.TypeObject(resultType), 0));
    }

    static CallSignature ReadDelegate(RuntimeType type)
    {
        RuntimeMethodInfo invoke = DelegateBinding.InvokeMethod(type);
        var options = type.GetCustomAttribute<UnmanagedFunctionPointerAttribute>(inherit: false);
        bool isUnicode = options?.CharSet == CharSet.Unicode;
        bool isDisabled = new Row(Native.TypeModule(type.m_handle), Table.Assembly, 1)
            .HasAttribute("System.Runtime.CompilerServices", nameof(DisableRuntimeMarshallingAttribute));
        Parameter Read(ParameterInfo info) =>
            isDisabled ? Parameter.Unconverted((RuntimeType)info.ParameterType) : Parameter.Of(info, isUnicode);
        Parameter? result = invoke.ReturnType == typeof(void) ? null : Read(invoke.ReturnParameter);
        return new(Array.ConvertAll(invoke.GetParameters(), Read), result)
        {
            invoke = invoke.m_handle,
            setsLastError = options?.SetLastError == true,
        };
    }

    /// <summary>Each argument is the address of a managed value.</summary>
    public T CallNative<T>(nint pointer, void** arguments)
    {
        T value = default!;
        CallNative(pointer, arguments, ref Unsafe.As<T, byte>(ref value));
        return value;
    }

    void CallNative(nint pointer, void** arguments, ref byte managedResult)
    {
        byte* returned = stackalloc byte[RoomFor(result?.Layout.Size ?? 0)];
        void** native = stackalloc void*[parameters.Length];
        int sent = 0;
        try
        {
            for (; sent < parameters.Length; sent++)
            {
                byte* room = stackalloc byte[RoomFor(parameters[sent].NativeSize)];
                parameters[sent].Send(ref *(byte*)arguments[sent], (byte*)(native[sent] = room));
            }
            if (setsLastError) Marshal.SetLastSystemError(0);
            FunctionPointers.Call(pointer, native, returned);
            if (setsLastError) Marshal.SetLastPInvokeError(Marshal.GetLastSystemError());
            result?.Layout.Read(ref managedResult, returned);
            result?.Layout.Release(returned);
            for (int i = 0; i < sent; i++) parameters[i].TakeBack(ref *(byte*)arguments[i], (byte*)native[i]);
        }
        finally
        {
            for (int i = 0; i < sent; i++) parameters[i].Release(ref *(byte*)arguments[i], (byte*)native[i]);
        }
    }

    /// <summary>Each argument is the address of a native value.</summary>
    public void CallManaged(Delegate target, void** arguments, byte* nativeResult)
    {
        byte* returned = stackalloc byte[RoomFor(result?.Type.Facts().Size ?? 0)];
        void** managed = stackalloc void*[1 + parameters.Length];
        managed[0] = Unsafe.AsPointer(ref target);
        for (int i = 0; i < parameters.Length; i++)
        {
            byte* room = stackalloc byte[RoomFor(parameters[i].Type.Facts().Size)];
            managed[1 + i] = room;
            parameters[i].Receive(ref *room, (byte*)arguments[i], ElementCount(parameters[i], arguments));
        }
        Native.Call(invoke, managed, returned);
        for (int i = 0; i < parameters.Length; i++)
            parameters[i].GiveBack(ref *(byte*)managed[1 + i], (byte*)arguments[i]);
        result?.Layout.Write(ref *returned, nativeResult);
    }

    /// <summary>How many elements C passes for an array parameter.</summary>
    int ElementCount(Parameter parameter, void** arguments)
    {
        if (parameter is not ArrayParameter array) return 0;
        if (array.LengthParameter is not { } index) return Math.Max(array.FixedLength, 1);
        if (index >= parameters.Length)
            throw new MarshalDirectiveException("Array size control parameter index is out of range.");
        RuntimeType type = parameters[index].Type;
        byte* address = (byte*)arguments[index];
        if (type.IsByRef) address = *(byte**)address;
        object? count = Values.Read(type.IsByRef ? type.Part() : type, ref *address);
        long length = count switch { nint size => size, nuint size => (long)size, _ => Convert.ToInt64(count) };
        return checked(array.FixedLength + (int)length);
    }
}
