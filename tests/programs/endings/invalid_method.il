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

    .method static void Main() cil managed
    {
        .entrypoint
        ldstr "before"
        call void [System.Console]System.Console::WriteLine(string)
        .try
        {
            call int32 Program::AddsNothing()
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
