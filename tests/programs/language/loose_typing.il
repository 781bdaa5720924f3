// CIL that no verifier accepts but that .NET runs, and corners that only IL can reach.
.assembly extern System.Runtime { .publickeytoken = (B0 3F 5F 7F 11 D5 0A 3A) .ver 10:0:0:0 }
.assembly extern System.Console { .publickeytoken = (B0 3F 5F 7F 11 D5 0A 3A) .ver 10:0:0:0 }
.assembly loose_typing {}

.class sequential sealed Pair extends [System.Runtime]System.ValueType {
  .field public int32 First
  .field public int32 Second
}

.class Named extends [System.Runtime]System.Object {
  .field public int32 Value
  .method public instance void Fill(int32 n) { ldarg.0  ldarg.1  stfld int32 Named::Value  ret }
}

.class Program extends [System.Runtime]System.Object {
  .field static int32 cell
  .field static int32 first at Numbers
  .data Numbers = { int32(1), int32(2) }

  .method static void Show(string label, object item) {
    ldstr "{0}: {1}"  ldarg.0  ldarg.1  call void [System.Console]System.Console::WriteLine(string, object, object)  ret
  }
  .method static void Int(string label, int32 n) { ldarg.0  ldarg.1  box int32  call void Program::Show(string, object)  ret }
  .method static void Long(string label, int64 n) { ldarg.0  ldarg.1  box int64  call void Program::Show(string, object)  ret }
  .method static void Real(string label, float64 x) { ldarg.0  ldarg.1  box float64  call void Program::Show(string, object)  ret }
  .method static int32 Same(int32 n) noinlining { ldarg.0  ret }

  // The narrower value reaches each merge first.
  .method static void Merges(bool wide, native int big) noinlining {
    ldstr "int32 or native int"  ldarg wide  brtrue A  ldc.i4.m1  br B
  A: ldarg big
  B: conv.i8  call void Program::Long(string, int64)
    ldstr "float32 or float64"  ldarg wide  brtrue C  ldc.r4 0.5  br D
  C: ldc.r8 0.1
  D: call void Program::Real(string, float64)
    ldstr "widened by a loop"  ldc.i4.1
  E: ldarg big  add  dup  ldarg big  ldc.i4.3  mul  blt E
    conv.i8  call void Program::Long(string, int64)
    ret
  }

  // `allOnes` is 0xFFFFFFFF, so each result shows how the int32 was extended.
  .method static void MixedWidths(int32 minusOne, native int allOnes) noinlining {
    ldstr "clt.un"  ldarg allOnes  ldarg minusOne  clt.un  call void Program::Int(string, int32)
    ldstr "blt.un"  ldc.i4.1  ldarg allOnes  ldarg minusOne  blt.un A  pop  ldc.i4.0
  A: call void Program::Int(string, int32)
    ldstr "bne.un"  ldc.i4.1  ldarg allOnes  ldarg minusOne  bne.un B  pop  ldc.i4.0
  B: call void Program::Int(string, int32)
    ldstr "div.un"  ldarg allOnes  ldarg minusOne  div.un  conv.i8  call void Program::Long(string, int64)
    ldstr "add.ovf.un"  ldarg allOnes  ldarg minusOne  add.ovf.un  conv.i8  call void Program::Long(string, int64)
    ldstr "switch on native int"  ldc.i4.1  ldarg allOnes  ldc.i4.1  add  switch (C)  pop  ldc.i4.0
  C: call void Program::Int(string, int32)
    ret
  }

  .method static void Addresses() noinlining {
    .locals init (valuetype Pair pair, typedref reference)
    ldstr "an address passed as int32"
    ldsflda int32 Program::cell  call int32 Program::Same(int32)  ldsflda int32 Program::cell  conv.i4  sub
    call void Program::Int(string, int32)
    ldsflda int32 Program::first  ldc.i4.4  add  ldc.i4 40  stind.i4
    ldstr "initial data, changed"  ldsfld int32 Program::first  ldsflda int32 Program::first  ldc.i4.4  add  ldind.i4  add
    call void Program::Int(string, int32)
    ldloca pair  mkrefany Pair  stloc reference
    ldloc reference  refanyval Pair  ldc.i4.7  stfld int32 Pair::First
    ldstr "through a typed reference"  ldloc pair  ldfld int32 Pair::First  call void Program::Int(string, int32)
    ldstr "its type"  ldloc reference  refanytype
    call class [System.Runtime]System.Type [System.Runtime]System.Type::GetTypeFromHandle(valuetype [System.Runtime]System.RuntimeTypeHandle)
    call void Program::Show(string, object)
    .try { ldloc reference  refanyval int32  pop  leave Done }
    catch [System.Runtime]System.InvalidCastException { pop  ldstr "another type"  ldstr "refused"  call void Program::Show(string, object)  leave Done }
  Done:
    ret
  }

  .method static void RankOne(int32 lowerBound) noinlining {
    ldstr "rank one"  ldarg lowerBound  ldc.i4.2  newobj instance void int32[0...]::.ctor(int32, int32)
    dup  ldarg lowerBound  ldc.i4.1  add  ldc.i4 42  call instance void int32[0...]::Set(int32, int32)
    ldarg lowerBound  ldc.i4.1  add  call instance int32 int32[0...]::Get(int32)  call void Program::Int(string, int32)
    ret
  }

  // This assembly does not ask for RuntimeWrappedException, so its handlers see what was thrown.
  .method static void ThrownObjects() noinlining {
    .locals init (object caught)
    .try {
      .try {
        .try { ldstr "text"  throw }
        catch [System.Runtime]System.Exception { pop  ldstr "wrongly"  ldstr "caught"  call void Program::Show(string, object)  leave Done }
      } catch [System.Runtime]System.String { stloc caught  ldstr "caught"  ldloc caught  call void Program::Show(string, object)  rethrow }
    }
    filter { isinst string  ldnull  cgt.un  endfilter }
    { stloc caught  ldstr "filtered"  ldloc caught  call void Program::Show(string, object)  leave Done }
  Done:
    ret
  }

  .method static void Main() {
    .entrypoint
    ldc.i4.0  ldc.i8 0x100000000  conv.i  call void Program::Merges(bool, native int)
    ldc.i4.1  ldc.i8 0x100000000  conv.i  call void Program::Merges(bool, native int)
    ldc.i4.m1  ldc.i8 0xFFFFFFFF  conv.i  call void Program::MixedWidths(int32, native int)
    call void Program::Addresses()
    ldc.i4.0  call void Program::RankOne(int32)
    ldc.i4.5  call void Program::RankOne(int32)
    call void Program::ThrownObjects()
    ldstr "newobj of an ordinary method"  ldc.i4.3  newobj instance void Named::Fill(int32)  ldfld int32 Named::Value
    call void Program::Int(string, int32)
    ret
  }
}
