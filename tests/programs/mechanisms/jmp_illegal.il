// Each illegal `jmp` throws InvalidProgramException when its method is called.
// test always interp jit aot-only: every tier has its own `jmp`
// test run --mode aot-only -X aot.jmp=call: jit.methods == 0, interp.methods == 0
.assembly extern System.Runtime { .publickeytoken = (B0 3F 5F 7F 11 D5 0A 3A) .ver 10:0:0:0 }
.assembly extern System.Console { .publickeytoken = (B0 3F 5F 7F 11 D5 0A 3A) .ver 10:0:0:0 }
.assembly jmp_illegal {}

.class Program extends [System.Runtime]System.Object {
  .method static int32 Target(int32 x) noinlining { ldarg x  ret }
  .method static int32 Two(int32 x, int32 y) noinlining { ldarg x  ret }
  .method static float64 Real(int32 x) noinlining { ldc.r8 1  ret }
  .method instance int32 Member(int32 x) noinlining { ldarg x  ret }

  .method static int32 StackNotEmpty(int32 x) noinlining {
    ldc.i4.1  jmp int32 Program::Target(int32)
  }
  .method static int32 OtherCount(int32 x) noinlining {
    jmp int32 Program::Two(int32, int32)
  }
  .method static int32 OtherResult(int32 x) noinlining {
    jmp float64 Program::Real(int32)
  }
  .method static int32 OtherConvention(int32 x) noinlining {
    jmp instance int32 Program::Member(int32)
  }
  .method static int32 InTry(int32 x) noinlining {
    .try { jmp int32 Program::Target(int32) } finally { endfinally }
  }
  .method static int32 InCatch(int32 x) noinlining {
    .try { ldnull  throw } catch [System.Runtime]System.Object { pop  jmp int32 Program::Target(int32) }
  }
  .method static int32 InFinally(int32 x) noinlining {
    .try { leave Done } finally { jmp int32 Program::Target(int32) }  Done: ldc.i4.0  ret
  }
  .method static int32 Synchronized(int32 x) noinlining synchronized {
    jmp int32 Program::Target(int32)
  }

  .method static void Try(string name, native int form) {
    ldarg name  call void [System.Console]System.Console::Write(string)
    .try {
      ldc.i4.1  ldarg form  calli int32(int32)  pop
      ldstr " ran"  call void [System.Console]System.Console::WriteLine(string)  leave Done
    } catch [System.Runtime]System.InvalidProgramException {
      pop  ldstr " is invalid"  call void [System.Console]System.Console::WriteLine(string)  leave Done
    }
  Done:
    ret
  }

  .method static void Main() {
    .entrypoint
    ldstr "StackNotEmpty"  ldftn int32 Program::StackNotEmpty(int32)  call void Program::Try(string, native int)
    ldstr "OtherCount"  ldftn int32 Program::OtherCount(int32)  call void Program::Try(string, native int)
    ldstr "OtherResult"  ldftn int32 Program::OtherResult(int32)  call void Program::Try(string, native int)
    ldstr "OtherConvention"  ldftn int32 Program::OtherConvention(int32)  call void Program::Try(string, native int)
    ldstr "InTry"  ldftn int32 Program::InTry(int32)  call void Program::Try(string, native int)
    ldstr "InCatch"  ldftn int32 Program::InCatch(int32)  call void Program::Try(string, native int)
    ldstr "InFinally"  ldftn int32 Program::InFinally(int32)  call void Program::Try(string, native int)
    ldstr "Synchronized"  ldftn int32 Program::Synchronized(int32)  call void Program::Try(string, native int)
    ret
  }
}
