#!/usr/bin/env bash
# tests/arm.sh CUGRAY: builds cugray for aarch64 in build/arm, and checks under qemu that its codecs, on one thread and
# on many, write the same bytes as this native build.
set -euo pipefail
native=$(realpath "$1")
cd "$(dirname "$0")/.."
build=$PWD/build/arm
usr=$build/root/usr

# Debian's libraries for Arm are only unpacked, with lists of their own, so the system's apt stays as it is.
if [ ! -e "$build/unpacked" ]; then
    apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State::Lists=$build/lists"
        -o "Dir::Cache=$build/cache" -o Dir::State::Status=/dev/null -o APT::Sandbox::User="$(id -un)")
    mkdir -p "$build"/{lists/partial,cache/archives/partial,debs}
    "${apt[@]}" update
    (cd "$build/debs" && "${apt[@]}" download libjpeg62-turbo{,-dev} libisal{2,-dev} libdeflate{0,-dev})
    for archive in "$build"/debs/*.deb; do dpkg-deb -x "$archive" "$build/root"; done
    touch "$build/unpacked"
fi
cmake -S . -B "$build" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCUGRAY_WERROR=ON \
    -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc "-DCMAKE_PREFIX_PATH=$usr" "-DCMAKE_C_FLAGS=-I$usr/include/aarch64-linux-gnu" \
    -DCUGRAY_{CUDA,TESTS,TIFF,WEBP,GIF,HEIF}=OFF >/dev/null
cmake --build "$build" -j "$(nproc)" --target cugray >/dev/null

rm -rf "$build/work"
mkdir -p "$build/work/in"
cp samples/colour/*.png "$build/work/in"
cd "$build/work"
# Noise gives the long Huffman codes, and a stream that is large enough for several threads to inflate.
ffmpeg -v error -i in/balloons.png -vf scale=1600:1200,noise=alls=6 -pred mixed in/large.png
ffmpeg -v error -i in/balloons.png -q:v 2 in/photo.jpg
for options in '-j1 --format png' '-j8 --format png' '-j4 --format tiff --stored-gray' '-j2 --format jpeg'; do
    for file in in/*; do
        # shellcheck disable=SC2086 # several options
        cmp <("$native" --backend cpu $options "$file" - || echo failed here) \
            <(qemu-aarch64 -L /usr/aarch64-linux-gnu "$build/cugray" $options "$file" - || echo failed on Arm)
    done
done
echo "Arm writes the same bytes"
