"""Picture formats that are not read. Their files are named as skipped, and not passed over.

Each has a name, the suffixes that few other kinds of file have, and a regular expression.
"""

UNREAD_FORMATS = (
    ("DICOM", ".dcm .dicom", rb".{128}DICM|[\x02\x08]\0[\0-\x18]\0(?:UL|CS|UI)"),
    ("NIfTI", ".nii", rb".{344}n[i+]1\0|....n\+2\0\r\n"),
    ("NRRD", ".nrrd", rb"NRRD000\d"),
    ("Zeiss CZI", ".czi", rb"ZISRAWFILE"),
    ("Nikon ND2", ".nd2", rb"\xda\xce\xbe\x0a"),
    ("Leica LIF", ".lif", rb"\x70\0\0\0....\x2a....<\0"),
    ("FITS", ".fits", rb"SIMPLE  = {20}T"),
    ("ENVI", "", rb"ENVI\r?\n"),
    ("ERDAS Imagine", "", rb"EHFA_HEADER_TAG"),
    ("NITF", ".ntf .nitf", rb"(?:NITF|NSIF)0\d\.\d\d"),
    ("MrSID", "", rb"msid[\0-\x08]"),
    ("GIMP XCF", ".xcf", rb"gimp xcf (?:file|v\d+)\0"),
    ("Krita", ".kra", rb"PK\x03\x04.{26}mimetypeapplication/x-krita"),
    ("OpenRaster", "", rb"PK\x03\x04.{26}mimetypeimage/openraster"),
    ("Paint.NET", "", rb"PDN3...<pdnImage"),
    ("Paint Shop Pro", ".pspimage", rb"Paint Shop Pro Image File\n\x1a"),
    ("Clip Studio", "", rb"CSFCHUNK"),
    ("Affinity", ".afphoto", rb"\0\xffKA"),
    ("Sigma X3F", ".x3f", rb"FOVb.\0"),
    ("JPEG XR", ".jxr .wdp .hdp", rb"II\xbc[\0\x01]"),
    ("BPG", ".bpg", rb"BPG\xfb"),
    ("DPX", ".dpx", rb"(?:SDPX|XPDS)....[Vv]\d"),
    ("Cineon", "", rb"\x80\x2a\x5f\xd7|\xd7\x5f\x2a\x80"),
    ("KTX", ".ktx .ktx2", rb"\xabKTX [12]\d\xbb"),
    ("ASTC", ".astc", rb"\x13\xab\xa1\x5c"),
    ("PowerVR", ".pvr", rb"PVR\x03"),
    ("Valve VTF", ".vtf", rb"VTF\0"),
    ("IFF", ".ilbm .lbm", rb"FORM....(?:ILBM|PBM )|FOR4....CIMG"),
    ("Sun raster", "", rb"\x59\xa6\x6a\x95"),
    ("ICNS", ".icns", rb"icns\0"),
    ("PAM", "", rb"P7\n(?:#[^\n]*+\n)*+(?:WIDTH|HEIGHT) "),
    ("PFM", "", rb"P[Ff]\s\d++\s++\d++\s++-?\d[\d.]*+\n"),
    ("XPM", ".xpm", rb"/\* XPM \*/"),
)
# Documents begin as these do, so only a file that is named like a picture is tried as one.
DRAWINGS = (
    ("SVG", ".svg", rb"(?:\xef\xbb\xbf)?(?:\s|<[?!][^<]*+)*+<svg[\s>]"),
    ("EPS", ".eps", rb"\xc5\xd0\xd3\xc6|%!PS-Adobe-[\d.]++ EPSF"),
    ("Windows metafile", ".wmf .emf", rb"\xd7\xcd\xc6\x9a|\x01\0\0\0.{36} EMF"),
)
