# shellcheck shell=bash
# Sourced by .ci/make-wheel. Builds the two libraries that conda-forge has not in a form that suits
# the wheel, from Debian's source packages: FFmpeg, for audio alone and under the LGPL, and libcsv.

# Usage: get_sources FOLDER PACKAGE...
# Unpacks source packages from the machine's own repositories into FOLDER/PACKAGE. apt gets lists
# of its own for this, because few machines have deb-src lines.
get_sources() (
  mkdir -p "$1"/apt/{sources,lists/partial,cache}
  cd "$1" || exit
  shift
  shopt -s nullglob
  for list in /etc/apt/sources.lis[t] /etc/apt/sources.list.d/*.{list,sources}; do
    sed -e 's/^deb /deb-src /' -e 's/^Types:.*/Types: deb-src/' "$list" >"apt/sources/${list##*/}"
  done
  apt=(apt-get -qq -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$PWD/apt/sources"
    -o Dir::State::lists="$PWD/apt/lists" -o Dir::Cache="$PWD/apt/cache")
  # Another repository may have no sources. If the distribution's fails, so does the next command.
  "${apt[@]}" update || true
  "${apt[@]}" source --download-only "$@"
  for package; do
    # apt has checked the files, by the repository's signature.
    dpkg-source --no-check --no-copy --extract "$package"_*.dsc "$package" >/dev/null
  done
)

# Usage: build_ffmpeg SOURCE PREFIX CONTAINER.C
# It gets every decoder of audio, and the demuxers that our table of containers allows.
build_ffmpeg() (
  cd "$1" || exit
  decoders=$(sed -n '/audio codecs/,/subtitles/s/.* ff_\(.*\)_decoder;/\1/p' libavcodec/allcodecs.c |
    paste -sd,)
  demuxers=$(sed -n '/containers\[\] =/,/^};/s/.*"\(.*\)".*/\1/p' "$3" | paste -sd, |
    sed -e 's/\bshn\b/shorten/' -e 's/\bmpeg\b/mpegps/')
  parsers=aac,aac_latm,ac3,adx,amr,cook,dca,flac,g723_1,g729,gsm,mlp,mpegaudio,opus,sipr,tak,vorbis,xma
  ./configure --prefix="$2" --cc="$CC" --host-cc="$CC" --ar="$AR" --nm="$NM" --strip="$STRIP" \
    --ranlib="$RANLIB" --enable-shared --disable-static --disable-debug --disable-autodetect \
    --disable-all --disable-network --enable-avcodec --enable-avformat --enable-zlib \
    --enable-decoder="$decoders,s302m,speex" --enable-demuxer="$demuxers" \
    --enable-parser="$parsers" --extra-cflags=-w
  grep -q '#define FFMPEG_LICENSE "LGPL version 2.1 or later"' config.h
  make -j"$(nproc)" install
)

# Usage: build_libcsv SOURCE PREFIX
build_libcsv() {
  install -D "$1/csv.h" "$2/include/csv.h"
  mkdir -p "$2/lib"
  "$CC" -O2 -fPIC -shared -Wl,-soname,libcsv.so.3 -I"$1" "$1/libcsv.c" -o "$2/lib/libcsv.so.3"
  ln -sf libcsv.so.3 "$2/lib/libcsv.so"
}
