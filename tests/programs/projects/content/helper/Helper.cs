public static class Helper
{
    // The program itself has no use for this part of the class library.
    public static string Power() => System.Numerics.BigInteger.Pow(2, 70).ToString();
}
