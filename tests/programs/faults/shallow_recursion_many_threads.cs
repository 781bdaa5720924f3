// Twenty threads are alive. The last of them recurses 400 deep.

for (int i = 0; i < 19; i++)
    new Thread(() => Thread.Sleep(Timeout.Infinite)) { IsBackground = true }.Start();
new Thread(() => Console.WriteLine(Sum(400))).Start();

static long Sum(int n) => n == 0 ? 0 : n + Sum(n - 1);
