// Function pointers in an assembly that disables marshalling, where bool and char keep their managed forms.
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

[assembly: DisableRuntimeMarshalling]

unsafe
{
    Shift managed = (letter, isOn) => new((char)(letter + 1), !isOn);
    var pointer = (delegate* unmanaged<char, bool, Key>)Marshal.GetFunctionPointerForDelegate(managed);
    Console.WriteLine(pointer('ω', false));
    GC.KeepAlive(managed);

    pointer = &Swap;
    Console.WriteLine(pointer('ω', true));
    Console.WriteLine(Marshal.GetDelegateForFunctionPointer<Shift>((nint)pointer)('ψ', false));
}

[UnmanagedCallersOnly]
static Key Swap(char letter, bool isOn) => new(char.ToUpperInvariant(letter), isOn);

delegate Key Shift(char letter, bool isOn);
record struct Key(char Letter, bool IsOn);
