package perfetto

// The field numbers of Perfetto's messages, from protos/perfetto/trace in its source.
const (
	tracePacket = 1

	packetTimestamp       = 8
	packetSequence        = 10
	packetTrackEvent      = 11
	packetInternedData    = 12
	packetSequenceFlags   = 13
	packetTrackDescriptor = 60

	descriptorUUID          = 1
	descriptorName          = 2
	descriptorProcess       = 3
	descriptorParent        = 5
	descriptorCounter       = 8
	descriptorChildOrdering = 11
	descriptorSiblingRank   = 12

	processPID  = 1
	processName = 6
	counterUnit = 3

	eventCategoryID      = 3
	eventAnnotation      = 4
	eventType            = 9
	eventNameID          = 10
	eventTrack           = 11
	eventName            = 23
	eventCounterValue    = 30
	eventFlow            = 47
	eventTerminatingFlow = 48

	annotationNameID = 1
	annotationInt    = 4
	annotationString = 6

	internedCategory       = 1
	internedEventName      = 2
	internedAnnotationName = 3
	internedID             = 1
	internedText           = 2
)

// The values of their enums.
const (
	stateCleared = 1 // packetSequenceFlags
	needsState   = 2

	sliceBegin = 1 // eventType
	sliceEnd   = 2
	instant    = 3
	counter    = 4

	explicitOrder = 3 // descriptorChildOrdering
	unitBytes     = 3 // counterUnit
)
