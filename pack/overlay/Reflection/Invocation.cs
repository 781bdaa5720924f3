// Calling and constructing by reflection. The library has checked and converted the arguments by now.

namespace Cilica;

[Overrides(typeof(RuntimeMethodHandle))]
static unsafe class InvokeOverrides
{
    /// <summary>
    /// Each of <paramref name="arguments"/> is the address of a variable, which a <c>ref</c> parameter receives as it
    /// is.
    /// </summary>
    public static object? InvokeMethod(object? target, void** arguments, Signature signature, bool allocates)
    {
        nint method = signature._pMethod.m_handle;
        RuntimeType owner = signature._declaringType;
        if (allocates && owner == typeof(string))
            return InvokeMethod(null, arguments, StringFactory(signature), false);
        if (allocates && owner.IsArray) return ArrayMethods.Construct(owner, arguments, signature.Arguments.Length);
        if (allocates) target = Native.NewObject(owner.m_handle);

        RuntimeType[] parameters = signature.Arguments;
        int first = (signature.CallingConvention & CallingConventions.HasThis) != 0 ? 1 : 0;
        void** values = stackalloc void*[first + parameters.Length];
        void* receiver = null;
        if (first == 1)
        {
            if (owner.Has(Trait.ValueType))
            {
                if (owner.Has(Trait.Nullable) && !allocates) target = ReboxToNullable(target, owner);
                receiver = Unsafe.AsPointer(ref target!.GetRawData());
            }
            else
            {
                method = Native.FindImplementation(target!, method);
                receiver = (void*)Unsafe.As<object?, nint>(ref target);
            }
            values[0] = &receiver;
        }
        for (int i = 0; i < parameters.Length; i++)
            values[first + i] = parameters[i].IsByRef ? &arguments[i] : arguments[i];

        RuntimeType type = signature.ReturnType;
        byte* result = stackalloc byte[Math.Max(type.Facts().Size, sizeof(long))];
        Native.Call(method, values, result);
        return allocates ? ReboxFromNullable(target) : Result(type, result);
    }

    /// <summary>
    /// A box that really holds a <see cref="Nullable{T}"/>. Only reflection's arguments are ever such.
    /// </summary>
    public static object ReboxToNullable(object? value, RuntimeType nullable)
    {
        object box = Native.NewObject(nullable.m_handle);
        Values.Write(nullable, ref box.GetRawData(), value);
        return box;
    }

    public static object? ReboxFromNullable(object? value) =>
        value is not null && Intrinsics.TypeOf(value).Has(Trait.Nullable)
            ? Values.Box(Intrinsics.TypeOf(value), ref value.GetRawData())
            : value;

    static object? Result(RuntimeType type, byte* result)
    {
        if (type == typeof(void)) return null;
        if (!type.IsByRef) return Values.Read(type, ref *result);
        byte* variable = *(byte**)result;
        return variable is null
            ? throw new NullReferenceException(SR.NullReference_InvokeNullRefReturned)
            : Values.Read(type.Part(), ref *variable);
    }

    /// <summary>Each constructor of a string stands for a static method named <c>Ctor</c>.</summary>
    static Signature StringFactory(Signature constructor) =>
        ((RuntimeMethodInfo)typeof(string).GetMethod("Ctor", BindingFlags.Static | BindingFlags.NonPublic,
            constructor.Arguments)!).Signature;
}

[Overrides(typeof(RuntimeType))]
static class InstanceOverrides
{
    public static object? Box(RuntimeType self, ref byte value)
    {
        if (self.Has(Trait.Open) || self == typeof(void) || !self.Has(Trait.ValueType) && !self.IsReference())
            throw new ArgumentException(SR.Arg_TypeNotSupported);
        return self.Has(Trait.ByRefLike)
            ? throw new NotSupportedException(SR.NotSupported_ByRefLike)
            : Values.Read(self, ref value);
    }

    public static object GetUninitializedObject(RuntimeType self)
    {
        if (self.HasElementType || self.IsParameter() || self.IsFunctionPointer || self == typeof(void)
            || self.Has(Trait.Delegate))
            throw new ArgumentException("Type is not supported.");
        if (self == typeof(string)) throw new ArgumentException("Uninitialized Strings cannot be created.");
        if (self.Has(Trait.Interface)) throw new MemberAccessException("Cannot create an instance of an interface.");
        if (self.IsAbstract) throw new MemberAccessException("Cannot create an abstract class.");
        if (self.Has(Trait.Open))
            throw new MemberAccessException("Cannot create a type for which Type.ContainsGenericParameters is true.");
        if (self.Has(Trait.ByRefLike)) throw new NotSupportedException(SR.NotSupported_ByRefLike);
        if (self.Has(Trait.Nullable)) return GetUninitializedObject(self.Part());
        if ((self.Attributes & TypeAttributes.BeforeFieldInit) == 0) Native.InitializeType(self.m_handle);
        return Native.NewObject(self.m_handle);
    }
}

[Overrides(typeof(RuntimeTypeHandle))]
static class AllocationOverrides
{
    public static object InternalAlloc(RuntimeType type) => Native.NewObject(type.m_handle);
}

[Overrides(typeof(RuntimeType.ActivatorCache))]
static unsafe class ActivatorOverrides
{
    public static void Constructor(RuntimeType.ActivatorCache self, RuntimeType type)
    {
        type.CreateInstanceCheckThis();
        if (type.Has(Trait.Delegate))
            throw new ArgumentException(SR.Format(SR.Activator_CannotCreateInstance, type, "Type is not supported."));
        nint constructor = Members.DefaultConstructor(type);
        string? refusal = type == typeof(string) ? "Uninitialized Strings cannot be created."
            : type.Definition() is { IsNil: true } ? "Type is not supported."
            : type.Has(Trait.Interface) ? "Cannot create an instance of an interface."
            : type.IsAbstract ? "Cannot create an abstract class."
            : constructor == 0 && !type.Has(Trait.ValueType) ? "No parameterless constructor defined."
            : null;
        if (refusal is not null)
            throw new MissingMethodException(SR.Format(SR.Activator_CannotCreateInstance, type, refusal));

        self._ctorIsPublic = constructor == 0 || Members.IsPublic(constructor);
        if (type.Has(Trait.ValueType))
            self._pfnValueCtor = (delegate*<ref byte, void>)constructor;
        else
            self._pfnRefCtor = (delegate*<object?, void>)constructor;
    }

    public static object? CreateUninitializedObject(RuntimeType.ActivatorCache self, RuntimeType type) =>
        type.Has(Trait.Nullable) ? null : Native.NewObject(type.m_handle);

    public static void CallRefConstructor(RuntimeType.ActivatorCache self, object? instance)
    {
        if (self._pfnRefCtor is not null) self._pfnRefCtor(instance);
        else if (self._pfnValueCtor is not null) self._pfnValueCtor(ref instance!.GetRawData());
    }

    public static void CallValueConstructor(RuntimeType.ActivatorCache self, ref byte value)
    {
        if (self._pfnValueCtor is not null) self._pfnValueCtor(ref value);
    }
}

[Overrides(typeof(System.IO.Stream))]
static class StreamOverrides
{
    public static bool HasOverriddenBeginEndRead(System.IO.Stream self) =>
        IsOverridden(self, "BeginRead") || IsOverridden(self, "EndRead");

    public static bool HasOverriddenBeginEndWrite(System.IO.Stream self) =>
        IsOverridden(self, "BeginWrite") || IsOverridden(self, "EndWrite");

    static bool IsOverridden(object stream, string name)
    {
        nint declared = Members.Named((RuntimeType)typeof(System.IO.Stream), name);
        return Native.FindImplementation(stream, declared) != declared;
    }
}
