// The project's sample pictures, which the build copies into the site. They are opened as a dropped folder is.

/** The folder's name, which also stands for it in the page's address. */
export const SAMPLES = "samples";

const addresses = import.meta.glob<string>("../../../samples/*.{jpg,png,webp}", {
  eager: true,
  query: "?url",
  import: "default",
});

export async function sampleFiles(): Promise<Map<string, File>> {
  const files = Object.entries(addresses).map(async ([source, address]) => {
    const [path, response] = [source.replace("../../../", ""), await fetch(address)];
    if (!response.ok) throw new Error(`the page's host answered ${response.status} for ${path}`);
    return [path, new File([await response.blob()], path)] as const;
  });
  return new Map(await Promise.all(files));
}
