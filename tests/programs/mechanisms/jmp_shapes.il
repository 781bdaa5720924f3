// `jmp` between callers and targets that use `localloc`, with many and with boxed arguments, and with exceptions.
// test always jit aot-only: each tier has its own way to release a frame
// test run --mode aot-only -X aot.jmp=call: jit.methods == 0, interp.methods == 0
.assembly extern System.Runtime { .publickeytoken = (B0 3F 5F 7F 11 D5 0A 3A) .ver 10:0:0:0 }
.assembly extern System.Console { .publickeytoken = (B0 3F 5F 7F 11 D5 0A 3A) .ver 10:0:0:0 }
.assembly jmp_shapes {}

.class sequential sealed Tally extends [System.Runtime]System.ValueType {
  .field public int32 Count
  .method public instance void Bump() noinlining { ldarg.0  dup  ldfld int32 Tally::Count  ldc.i4.1  add  stfld int32 Tally::Count  ret }
  .method public instance void Forward() noinlining { jmp instance void Tally::Bump() }
}

.class Program extends [System.Runtime]System.Object {
  .method specialname rtspecialname instance void .ctor() { ldarg.0  call instance void [System.Runtime]System.Object::.ctor()  ret }

  .method static void Show(string label, int32 n) {
    ldstr "{0}: {1}"  ldarg.0  ldarg.1  box int32  call void [System.Console]System.Console::WriteLine(string, object, object)  ret
  }

  .method static int32 Sum(uint8* block, int32 size) noinlining {
    ldc.i4.0
  Next:
    ldarg size  ldc.i4.1  sub  starg size  ldarg block  ldarg size  add  ldind.u1  add  ldarg size  brtrue Next
    ret
  }

  // With `this` there are eleven arguments, so both pointers travel on the stack.
  .method instance int32 Target(int32 size, int32 b, int32 c, int32 d, int32 e, int32 f, int32 g, int32 h, uint8* first, uint8* second) noinlining {
    .locals init (uint8* third, uint8* fourth)
    ldarg size  localloc  stloc third  ldloc third  ldc.i4 20  ldarg size  initblk
    ldarg size  localloc  stloc fourth  ldloc fourth  ldc.i4 200  ldarg size  initblk
    ldarg first  ldarg size  call int32 Program::Sum(uint8*, int32)  ldarg second  ldarg size  call int32 Program::Sum(uint8*, int32)  add
    ldloc third  ldarg size  call int32 Program::Sum(uint8*, int32)  add  ldloc fourth  ldarg size  call int32 Program::Sum(uint8*, int32)  add
    ldarg h  add  ret
  }

  .method instance int32 Middle(int32 size, int32 b, int32 c, int32 d, int32 e, int32 f, int32 g, int32 h, uint8* first, uint8* second) noinlining {
    .locals init (int64 unused)
    ldc.i8 -1  stloc unused
    jmp instance int32 Program::Target(int32, int32, int32, int32, int32, int32, int32, int32, uint8*, uint8*)
    pop  ret
  }

  .method static int32 Buffers(int32 size) noinlining {
    .maxstack 12
    .locals init (uint8* first, uint8* second)
    ldarg size  localloc  stloc first  ldloc first  ldc.i4.1  ldarg size  initblk
    ldarg size  localloc  stloc second  ldloc second  ldc.i4.2  ldarg size  initblk
    newobj instance void Program::.ctor()  ldarg size  ldc.i4.2  ldc.i4.3  ldc.i4.4  ldc.i4.5  ldc.i4.6  ldc.i4.7  ldc.i4.8  ldloc first  ldloc second
    call instance int32 Program::Middle(int32, int32, int32, int32, int32, int32, int32, int32, uint8*, uint8*)
    ldloc first  ldarg size  call int32 Program::Sum(uint8*, int32)  add  ret
  }

  .method static int32 Five() noinlining { ldc.i4.5  ret }
  .method static int32 NoArguments() noinlining { jmp int32 Program::Five()  ldc.i4.0  ret }

  .method static int32 Ends(int8 a, float32 b, int64 c, float64 d, int32 e, int32 f, int32 g, int32 h, int32 i, int32 j, int32 k, int32 l,
      float64 m, float64 n, float64 o, float64 p, float64 q, float64 r, float32 s, int16 t, int32 u, int32 v, object w, int32 x, int8 y) noinlining {
    ldarg a  ldarg s  conv.i4  add  ldarg t  add  ldarg w  unbox.any int32  add  ldarg y  add  ret
  }

  .method static int32 Many(int8 a, float32 b, int64 c, float64 d, int32 e, int32 f, int32 g, int32 h, int32 i, int32 j, int32 k, int32 l,
      float64 m, float64 n, float64 o, float64 p, float64 q, float64 r, float32 s, int16 t, int32 u, int32 v, object w, int32 x, int8 y) noinlining {
    ldc.i4 50000  box int32  starg w  call void [System.Runtime]System.GC::Collect()
    jmp int32 Program::Ends(int8, float32, int64, float64, int32, int32, int32, int32, int32, int32, int32, int32,
      float64, float64, float64, float64, float64, float64, float32, int16, int32, int32, object, int32, int8)
  }

  .method static int32 Countdown(int32 left, int32 sum) noinlining {
    ldarg left  brtrue Again  ldarg sum  ret
  Again:
    ldarg sum  ldarg left  add  starg sum  ldarg left  ldc.i4.1  sub  starg left
    jmp int32 Program::Countdown(int32, int32)
  }

  .method static int32 Divide(int32 a, int32 b) noinlining { ldarg.0  ldarg.1  div  ret }
  .method static int32 AfterHandler(int32 a, int32 b) noinlining {
    .try { ldarg a  ldc.i4.1  add  starg a  leave Done } catch [System.Runtime]System.Object { pop  ldc.i4.1  starg b  leave Done }
  Done:
    jmp int32 Program::Divide(int32, int32)
  }

  .method static void Main() {
    .entrypoint
    .maxstack 28
    .locals init (valuetype Tally tally)
    ldstr "4 bytes"  ldc.i4.4  call int32 Program::Buffers(int32)  call void Program::Show(string, int32)
    ldstr "16 KiB"  ldc.i4 16384  call int32 Program::Buffers(int32)  call void Program::Show(string, int32)
    ldstr "no arguments"  call int32 Program::NoArguments()  call void Program::Show(string, int32)
    ldstr "25 arguments"  ldc.i4.m1  ldc.r4 0.0  ldc.i8 0  ldc.r8 0.0  ldc.i4.0  dup  dup  dup  dup  dup  dup  dup
    ldc.r8 0.0  dup  dup  dup  dup  dup  ldc.r4 20.5  ldc.i4 -300  ldc.i4.0  dup  ldnull  ldc.i4.0  ldc.i4 -4
    call int32 Program::Many(int8, float32, int64, float64, int32, int32, int32, int32, int32, int32, int32, int32,
      float64, float64, float64, float64, float64, float64, float32, int16, int32, int32, object, int32, int8)
    call void Program::Show(string, int32)
    ldloca tally  call instance void Tally::Forward()
    ldstr "a struct's this"  ldloc tally  ldfld int32 Tally::Count  call void Program::Show(string, int32)
    ldstr "to itself"  ldc.i4 100  ldc.i4.0  call int32 Program::Countdown(int32, int32)  call void Program::Show(string, int32)
    ldstr "after a handler"  ldc.i4.8  ldc.i4.3  call int32 Program::AfterHandler(int32, int32)  call void Program::Show(string, int32)
    .try { ldc.i4.1  ldc.i4.0  call int32 Program::AfterHandler(int32, int32)  pop  leave Done }
    catch [System.Runtime]System.DivideByZeroException { pop  ldstr "the target throws"  ldc.i4.1  call void Program::Show(string, int32)  leave Done }
  Done:
    ret
  }
}
