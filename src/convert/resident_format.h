// What the host does for a format on the resident route, beside its device codecs.
#pragma once

#include "convert/conversion.h"
#include "gpu/request.h"

// Sends a format's files to a device decoder.
typedef struct {
    const Codec *codec;
    Steps steps; // that the decoder can do

    // Fills in the request's decoder, input and upload_bytes, and returns what `read` and `close` take. NULL
    // if the decoder does not take this file, or anything is wrong with it. The conversion outlives the
    // result.
    void *(*open)(const Conversion *conversion, DeviceRequest *request);
    Transfer read;
    void (*close)(void *upload);
} ResidentInput;

// Makes a file of what a device encoder returns.
typedef struct {
    const Codec *codec;
    Steps steps; // that the encoder can do

    // Fills in the request's encoder, and what it needs. False if it cannot write this picture.
    bool (*describe)(const Conversion *conversion, DeviceRequest *request);

    // All that comes before the encoder's bytes, and all that comes after them.
    bool (*write_head)(const Conversion *conversion, Sink *sink, Error *error);
    bool (*write_tail)(Sink *sink, Error *error);
} ResidentOutput;

// NULL if the format has no such half.
const ResidentInput *resident_input_for(const Codec *codec);
const ResidentOutput *resident_output_for(const Codec *codec);
