# An empty argument, such as an unset variable gives, never stands for the working directory.
echo kept >file
tar cf files.tar file
fails() {
    if "$@" >/dev/null; then echo "succeeded: $*"; else echo "failed: $*"; fi
}
fails ls ""
fails rm -r ""
fails cp -r "" copy
fails mv "" moved
fails chmod -R +x ""
fails du ""
fails find "" -delete
fails grep -r kept ""
fails readlink -f ""
fails realpath ""
fails install -d ""
fails tar cf other.tar -C "" file
fails tar xf files.tar -C ""
fails git init -q ""
printf 'all:\n\ttrue\n' >Makefile
fails make -C ""
cat file

# Nor is an empty input an archive.
fails tar tf - </dev/null
