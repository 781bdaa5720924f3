// test gap: PropertyInfo::GetValue
// test long --mode aot-only -X aot.record=trial: aot.methods > 0, interp.methods == 0
// What Type says of classes, structs, arrays, pointers and generics, and the types that it builds.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;

unsafe class Program
{
    static void Main()
    {
        Type parameter = typeof(Pair<,>).GetGenericArguments()[0];
        Type[] types =
        [
            typeof(int), typeof(void), typeof(string), typeof(object), typeof(Shade), typeof(int?), typeof(Span<byte>), typeof(Action<int>),
            typeof(IComparable<>), typeof(Pair<,>), typeof(Pair<Circle, int>), typeof(Pair<Circle, int>.Inner<Shade>), typeof(Shapes.Hidden),
            typeof(int[]), typeof(string[,]), typeof(int).MakeArrayType(1), typeof(List<int>[][]), typeof(int*), typeof(Shade).MakeByRefType(),
            typeof(delegate*<int, string, void>), typeof(delegate* unmanaged<int>), parameter, parameter.MakeArrayType(), typeof(List<>).MakeGenericType(parameter),
        ];
        foreach (Type type in types)
        {
            Console.WriteLine($"{type} | {type.Name} | {type.Namespace} | {type.FullName?.Split(", Version")[0]} | {type.BaseType} | {type.DeclaringType} | {type.GetElementType()}");
            Console.WriteLine($"  {Traits(type)} | {type.Attributes} | {Type.GetTypeCode(type)}");
        }
        Console.WriteLine(typeof(List<int[]>).AssemblyQualifiedName);
        Console.WriteLine($"{parameter.GenericParameterAttributes} {parameter.GenericParameterPosition} {List(parameter.GetGenericParameterConstraints())}");
        foreach (Type type in new[] { typeof(Circle), typeof(int[]), typeof(int[,]), typeof(List<>), parameter }) Console.WriteLine($"{type}: {List(type.GetInterfaces())}");
        Console.WriteLine(List(typeof(Shapes).GetNestedTypes(BindingFlags.Public | BindingFlags.NonPublic)));

        Type[] few = [typeof(object), typeof(int), typeof(int?), typeof(Shade), typeof(Enum), typeof(Circle), typeof(IShape), typeof(int[]), typeof(uint[]), typeof(Circle[]),
            typeof(IEnumerable<IShape>), typeof(List<Circle>), parameter, typeof(int*)];
        foreach (Type to in few) Console.WriteLine($"{string.Concat(few.Select(from => to.IsAssignableFrom(from) ? 'x' : '.'))} {to.Name}");

        Try(() => typeof(Pair<,>).MakeGenericType(typeof(Circle), typeof(int)) == typeof(Pair<Circle, int>));
        Try(() => typeof(Pair<,>).MakeGenericType(typeof(string), typeof(int)));
        Try(() => typeof(Pair<,>).MakeGenericType(typeof(Circle), typeof(int?)));
        Try(() => typeof(Pair<,>).MakeGenericType(typeof(Pair<,>).GetGenericArguments()) == typeof(Pair<,>));
        Try(() => typeof(List<>).MakeGenericType(typeof(Span<int>)));
        Try(() => typeof(Func<>).MakeGenericType(typeof(Span<int>)));
        Try(() => typeof(Pair<Circle, int>).GetGenericTypeDefinition() == typeof(Pair<,>));
        Try(() => typeof(int).MakeByRefType().MakeArrayType(), withMessage: false);
        foreach (string name in new[] { "Circle", "circle", "Shapes+Hidden[]", "System.Int32", "Pair`2[Circle,System.Byte]", "System.Collections.Generic.List`1[[System.String, System.Runtime]]", "Missing", "Circle, NoSuchAssembly" })
            Try(() => $"{Type.GetType(name)}/{Type.GetType(name, throwOnError: false, ignoreCase: true)}");
        Try(() => Assembly.Load("NoSuchAssembly"));
        AppDomain.CurrentDomain.AssemblyResolve += (_, _) => typeof(Circle).Assembly;
        Try(() => Type.GetType("Circle, Renamed"));

        Assembly own = Assembly.GetExecutingAssembly();
        Console.WriteLine($"{own == Assembly.GetEntryAssembly()} {own == typeof(Circle).Assembly} {own.EntryPoint} {List(own.GetExportedTypes())}");
        Console.WriteLine($"{typeof(int).Assembly.FullName} {typeof(int).Module.ScopeName} {own.GetReferencedAssemblies().Single(name => name.Name == "System.Runtime")}");
        Console.WriteLine(own.ManifestModule.ResolveType(typeof(Circle).MetadataToken) == typeof(Circle) && Type.GetTypeFromHandle(RuntimeTypeHandle.FromIntPtr(typeof(Shade).TypeHandle.Value)) == typeof(Shade));

        Console.WriteLine($"{List(Enum.GetNames<Shade>())} {Enum.GetUnderlyingType(typeof(Shade))} {(Shade)(-1)} {Enum.ToObject(typeof(Shade), 7)} {Enum.IsDefined(typeof(Shade), "Dark")}");
        Console.WriteLine($"{Enum.Parse(typeof(Access), "read, write", true)} {(Access)9} {Access.Write:X} {List(Enum.GetValuesAsUnderlyingType<Access>().Cast<object>())}");
    }

    static string Traits(Type type) => string.Join(' ', typeof(Type).GetProperties()
        .Where(property => property.Name is "IsValueType" or "IsEnum" or "IsPrimitive" or "IsInterface" or "IsClass" or "IsArray" or "IsSZArray" or "IsPointer" or "IsByRef"
            or "IsByRefLike" or "IsGenericType" or "IsGenericTypeDefinition" or "IsConstructedGenericType" or "IsGenericParameter" or "ContainsGenericParameters"
            or "IsVisible" or "IsNested" or "IsTypeDefinition" or "IsFunctionPointer" or "IsUnmanagedFunctionPointer" && (bool)property.GetValue(type))
        .Select(property => property.Name).Order(StringComparer.Ordinal));

    static string List(IEnumerable<object> items) => string.Join(", ", items.Select(item => item.ToString()).Order(StringComparer.Ordinal));

    static void Try(Func<object> action, bool withMessage = true)
    {
        try { Console.WriteLine(action()); }
        catch (Exception error) { Console.WriteLine($"{error.GetType().Name}: {(withMessage ? error.Message.Trim() : "")}"); }
    }
}

public enum Shade : sbyte { Dark = -1, Light = 5 }
[Flags] enum Access : ulong { Read = 1, Write = 2, All = ulong.MaxValue }
public interface IShape : IComparable<IShape> { int IComparable<IShape>.CompareTo(IShape other) => 0; }
public class Circle : IShape;
public static class Shapes { internal struct Hidden; public delegate void Drawn(); }
public struct Pair<TShape, TSize> where TShape : class, IShape, new() where TSize : struct { public class Inner<T>; }
