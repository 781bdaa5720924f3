// Invalid IL throws when its method is reached, and not before.
.assembly extern System.Runtime { .publickeytoken = (B0 3F 5F 7F 11 D5 0A 3A) .ver 10:0:0:0 }
.assembly extern System.Console { .publickeytoken = (B0 3F 5F 7F 11 D5 0A 3A) .ver 10:0:0:0 }
.assembly invalid_method {}

.class abstract sealed Program extends [System.Runtime]System.Object
{
    .method static int32 AddsNothing() cil managed noinlining
    {
        add
        ret
    }

    .method static int32 AllocatesInFilter() cil managed noinlining
    {
        .locals init (native int block)
        .try
        {
            ldstr "an invalid filter's method ran"
            call void [System.Console]System.Console::WriteLine(string)
            leave done
        }
        filter
        {
            pop
            ldc.i4.4
            localloc
            stloc.0
            ldc.i4.1
            endfilter
        }
        {
            pop
            leave done
        }
    done:
        ldc.i4.0
        ret
    }

    .method static void Main() cil managed
    {
        .entrypoint
        ldstr "before"
        call void [System.Console]System.Console::WriteLine(string)
        ldftn int32 Program::AddsNothing()
        call void Program::Try(native int)
        ldftn int32 Program::AllocatesInFilter()
        call void Program::Try(native int)
        ret
    }

    .method static void Try(native int code) cil managed
    {
        .try
        {
            ldarg.0
            calli int32()
            pop
            leave done
        }
        catch [System.Runtime]System.InvalidProgramException
        {
            callvirt instance class [System.Runtime]System.Type [System.Runtime]System.Object::GetType()
            call void [System.Console]System.Console::WriteLine(object)
            leave done
        }
    done:
        ret
    }
}
