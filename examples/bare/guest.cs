using System.Runtime.InteropServices;

public static class Guest
{
    [DllImport("kernel", EntryPoint = "is_wanted")]
    static extern bool IsWanted(int candidate);

    public static int CountPrimes(int limit)
    {
        Console.WriteLine($"C# is counting the primes below {limit} that the kernel wants.");
        return Enumerable.Range(2, limit - 2).Count(candidate => IsWanted(candidate) && IsPrime(candidate));
    }

    public static void RunAway()
    {
        while (true) { }
    }

    static bool IsPrime(int candidate)
    {
        for (int divisor = 2; divisor * divisor <= candidate; divisor++)
            if (candidate % divisor == 0) return false;
        return true;
    }
}
