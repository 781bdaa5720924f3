<!--
  A copy of Cilica's devices library (MIT OR Apache-2.0), for editors and plain `dotnet build`.
  A program on Cilica always runs with Cilica's own, so changes in this folder do not reach it.
-->
<Project Sdk="Microsoft.NET.Sdk">

  <PropertyGroup>
    <TargetFramework>net10.0</TargetFramework>
    <ImplicitUsings>enable</ImplicitUsings>
    <Nullable>enable</Nullable>
    <AllowUnsafeBlocks>true</AllowUnsafeBlocks>
    <GenerateAssemblyInfo>false</GenerateAssemblyInfo>
  </PropertyGroup>

</Project>
