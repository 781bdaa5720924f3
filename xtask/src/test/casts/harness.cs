// The fixed half of a generated program. It asks whether an object is a T in every way that the runtime has a path for,
// twice so that a cache answers too, and prints 1 or 0 if they all agree, and ? if not.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;

enum IntEnum;
enum SByteEnum : sbyte;

static partial class Program
{
    static void Nothing() { }

    static void CheckValue<T>() => Check(Is<T>, IsAssignable<T>, Is<T>);

    static void CheckReference<T>() where T : class => Check(Is<T>, Casts<T>, Stores<T>, StoresUntyped<T>, IsAssignable<T>, Is<T>);

    static void Check(params Func<object, bool>[] ways)
    {
        var line = new char[Objects.Length];
        for (int index = 0; index < line.Length; index++)
        {
            int passes = 0;
            foreach (Func<object, bool> way in ways) passes += way(Objects[index]) ? 1 : 0;
            line[index] = passes == 0 ? '0' : passes == ways.Length ? '1' : '?';
        }
        Console.WriteLine(line);
    }

    static bool Is<T>(object value) => value is T;

    static bool IsAssignable<T>(object value) => typeof(T).IsAssignableFrom(value.GetType());

    static bool Casts<T>(object value) where T : class
    {
        try
        {
            return (T)value is not null;
        }
        catch (InvalidCastException)
        {
            return false;
        }
    }

    static bool Stores<T>(object value) where T : class
    {
        try
        {
            ((object[])new T[1])[0] = value;
            return true;
        }
        catch (ArrayTypeMismatchException)
        {
            return false;
        }
    }

    static bool StoresUntyped<T>(object value) where T : class => Store(new T[1], value);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static bool Store(object[] array, object value)
    {
        try
        {
            array[0] = value;
            return true;
        }
        catch (ArrayTypeMismatchException)
        {
            return false;
        }
    }
}
