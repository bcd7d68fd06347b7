name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  # The executable embeds this Node. It gets security fixes, and reads the trust stores of macOS and Windows.
  NODE: 24

jobs:
  build:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    strategy:
      matrix:
        # The last job builds for Linux on amd64.
        os: [ubuntu-24.04-arm, macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ env.NODE }}
      - run: npm run release
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: release/*.tar.gz
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ env.NODE }}
      - name: Check that the tag is the package's version
        run: test "$GITHUB_REF_NAME" = "v$(node -p 'require("./package.json").version')"
      - uses: actions/download-artifact@v4
        with:
          path: release
          merge-multiple: true
      - run: npm run release -- "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
      - run: gh release create "$GITHUB_REF_NAME" --generate-notes release/*.tar.gz release/checksums.txt release/rollout-await.yaml
        env:
          GH_TOKEN: ${{ github.token }}
