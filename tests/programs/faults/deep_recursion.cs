// A recursion of ordinary depth, as a depth-first search makes.
// test skip gc-stress jit-gc-stress all-stress aot-only-gc-stress: it allocates almost nothing

Console.WriteLine(Sum(20000));

static long Sum(int n) => n == 0 ? 0 : n + Sum(n - 1);
