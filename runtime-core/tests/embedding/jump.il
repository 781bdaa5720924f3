// Leaves its frame for a host function, by `jmp` and by `tail.`.

.assembly extern System.Runtime { .ver 10:0:0:0 }
.assembly jump {}

.class public abstract sealed Guest.Jumps extends [System.Runtime]System.Object
{
    .method static pinvokeimpl("host" as "divide") int32 Divide(int32, int32) preservesig {}
    .method static pinvokeimpl("host" as "length") int32 Length(string) preservesig {}

    .method public static int32 ToDivide(int32, int32) noinlining
    {
        jmp int32 Guest.Jumps::Divide(int32, int32)
    }

    .method public static int32 ToLength(string) noinlining
    {
        jmp int32 Guest.Jumps::Length(string)
    }

    .method public static int32 Swapped(int32, int32) noinlining
    {
        ldarg.1
        ldarg.0
        tail. call int32 Guest.Jumps::Divide(int32, int32)
        ret
    }

    // -1 if the host refuses.
    .method public static int32 Caught(int32, int32)
    {
        .locals init (int32 result)
        .try
        {
            ldarg.0
            ldarg.1
            call int32 Guest.Jumps::ToDivide(int32, int32)
            stloc result
            leave done
        }
        catch [System.Runtime]System.DivideByZeroException
        {
            pop
            ldc.i4.m1
            stloc result
            leave done
        }
    done:
        ldloc result
        ret
    }
}
